// Package jsonc reads JSON with comments into a tree, and edits the tree so that
// every other byte of the text stays as it was.
package jsonc

import (
	"slices"

	"github.com/tailscale/hujson"
)

// Text is the content of a string, the spelling of any other literal, and empty
// for a list or an object.
func Text(v hujson.Value) string {
	literal, _ := v.Value.(hujson.Literal)
	return literal.String()
}

// Field returns the member of an object that counts, which is the last of that
// name. Its Value is nil if there is none.
func Field(v hujson.Value, name string) hujson.Value {
	if member := Member(v, name); member != nil {
		return member.Value
	}
	return hujson.Value{}
}

// Member is [Field] for a caller that changes the member. It is nil if there is none.
func Member(v hujson.Value, name string) *hujson.ObjectMember {
	members := Members(v)
	for i := range slices.Backward(members) {
		if Text(members[i].Name) == name {
			return &members[i]
		}
	}
	return nil
}

// Members returns those of an object.
func Members(v hujson.Value) []hujson.ObjectMember {
	if object, ok := v.Value.(*hujson.Object); ok {
		return object.Members
	}
	return nil
}

// Elements returns the items of a list.
func Elements(v hujson.Value) []hujson.Value {
	if list, ok := v.Value.(*hujson.Array); ok {
		return list.Elements
	}
	return nil
}

// Texts returns the [Text] of each item of a list.
func Texts(v hujson.Value) (texts []string) {
	for _, element := range Elements(v) {
		texts = append(texts, Text(element))
	}
	return texts
}

// Take removes a member from an object, and returns it as [Field] does.
func Take(v hujson.Value, name string) hujson.Value {
	value := Field(v, name)
	if value.Value != nil {
		RemoveMembers(v.Value.(*hujson.Object), name)
	}
	return value
}

// Put sets a member of an object to a tree, or to what encodes as one.
func Put(v hujson.Value, name string, value any) {
	tree, isTree := value.(hujson.Value)
	if !isTree {
		tree, _ = hujson.Parse(Compact(value))
	}
	object, isObject := v.Value.(*hujson.Object)
	if member := Member(v, name); member != nil {
		member.Value.Value = tree.Value
	} else if isObject {
		key := hujson.Value{Value: hujson.String(name)}
		object.Members = append(object.Members, hujson.ObjectMember{Name: key, Value: hujson.Value{Value: tree.Value}})
	}
}

// Kind takes a missing value for null.
func Kind(v hujson.Value) hujson.Kind {
	if v.Value == nil {
		return 'n'
	}
	return v.Value.Kind()
}

// Distinct keeps, as JavaScript does, the last value of each name in the place
// of the first. It calls repeated for each one that it replaces.
func Distinct(members []hujson.ObjectMember, repeated func(earlier, later hujson.ObjectMember)) []hujson.ObjectMember {
	var kept []hujson.ObjectMember
	places := map[string]int{}
	for _, member := range members {
		name := Text(member.Name)
		if i, seen := places[name]; seen {
			repeated(kept[i], member)
			kept[i] = member
		} else {
			places[name] = len(kept)
			kept = append(kept, member)
		}
	}
	return kept
}

// ReplaceText passes each string within a list or an object through replace.
// The names of members stay.
func ReplaceText(v hujson.Value, replace func(string) string) {
	visit := func(child *hujson.Value) {
		if Kind(*child) != '"' {
			ReplaceText(*child, replace)
		} else if text := replace(Text(*child)); text != Text(*child) {
			child.Value = hujson.String(text)
		}
	}
	switch parent := v.Value.(type) {
	case *hujson.Object:
		for i := range parent.Members {
			visit(&parent.Members[i].Value)
		}
	case *hujson.Array:
		for i := range parent.Elements {
			visit(&parent.Elements[i])
		}
	}
}
