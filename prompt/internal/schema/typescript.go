package schema

import (
	"cmp"
	"slices"
	"strings"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// AnyType is the type of a value that nothing is said about.
const AnyType = "any"

const (
	maxTypeDepth = 6
	// maxTypeBytes is about where a type stops going into detail.
	maxTypeBytes = 4000
	maxChoices   = 40
	maxLiteral   = 100
)

// TypeScript writes the schema as a type, on one line. It leaves out what types
// cannot say. comment shortens a property's notes, or drops them.
func (d *Document) TypeScript(comment func(string) string) string {
	w := typeWriter{defs: d.defs, comment: comment, open: map[string]bool{d.rootDef: true}, room: maxTypeBytes}
	return w.typeOf(d.root, 0).text
}

type typeWriter struct {
	defs    *value
	comment func(string) string
	open    map[string]bool // the definitions being written
	room    int
}

type typeText struct {
	text     string
	compound bool // it needs brackets inside another
}

func (t typeText) operand() string {
	if t.compound {
		return "(" + t.text + ")"
	}
	return t.text
}

var anyType = typeText{text: AnyType}

func (w *typeWriter) typeOf(s *value, depth int) typeText {
	if s.IsFalse() {
		return typeText{text: "never"}
	}
	w.room--
	if w.room < -maxTypeBytes {
		return anyType
	}
	parts := []typeText{w.ownType(s, depth)}
	if name := target(s); name != "" && w.open[name] {
		parts = append(parts, typeText{text: cmp.Or(w.defs.Get(name).Get("type").Text(), AnyType)})
	} else if name != "" {
		w.open[name] = true
		parts = append(parts, w.typeOf(w.defs.Get(name), depth))
		w.open[name] = false
	}
	parts = append(parts, w.typesOf(s.Get("allOf"), depth)...)
	parts = append(parts, union(w.typesOf(s.Get("anyOf"), depth)), union(w.typesOf(s.Get("oneOf"), depth)))
	parts = slices.DeleteFunc(parts, func(t typeText) bool { return t == anyType })
	if len(parts) > 1 && parts[0].text == "object" {
		parts = parts[1:]
	}
	return join(parts, " & ", typeText.operand)
}

func (w *typeWriter) typesOf(list *value, depth int) (types []typeText) {
	for _, s := range list.Items() {
		types = append(types, w.typeOf(s, depth))
	}
	return types
}

func (w *typeWriter) ownType(s *value, depth int) typeText {
	if s.Has("const") {
		return w.choices([]*value{s.Get("const")})
	}
	if s.Has("enum") {
		return w.choices(s.Get("enum").Items())
	}
	switch name := s.Get("type").Text(); {
	case name == "object", name == "" && s.Has("properties"):
		return typeText{text: w.object(s, depth+1)}
	case name == "array", name == "" && s.Has("items"):
		return typeText{text: w.array(s, depth+1)}
	case name == "integer":
		return typeText{text: "number"}
	default:
		return typeText{text: cmp.Or(name, AnyType)}
	}
}

func (w *typeWriter) choices(values []*value) typeText {
	var types []typeText
	for i, v := range values {
		if i == maxChoices || v.Size() > maxLiteral {
			types = append(types, typeText{text: "…"})
			break
		}
		types = append(types, typeText{text: v.String()})
		w.room -= v.Size()
	}
	return union(types)
}

func (w *typeWriter) array(s *value, depth int) string {
	if depth > maxTypeDepth {
		return AnyType + "[]"
	}
	if s.Has("prefixItems") {
		return "[" + strings.Join(texts(w.typesOf(s.Get("prefixItems"), depth), typeText.operand), ", ") + "]"
	}
	return w.typeOf(s.Get("items"), depth).operand() + "[]"
}

func (w *typeWriter) object(s *value, depth int) string {
	// The outermost properties matter most, so they have twice the room.
	if depth > maxTypeDepth || depth > 1 && w.room < 0 {
		return "object"
	}
	required := s.Get("required").Strings()
	var members []string
	for name, property := range s.Get("properties").Members() {
		if w.room < -maxTypeBytes || len(name) > maxTypeBytes {
			members = append(members, "…")
			break
		}
		key, note := propertyKey(name), w.note(property)
		if !slices.Contains(required, name) {
			key += "?"
		}
		w.room -= len(key) + len(note) + len(": string, ")
		members = append(members, key+": "+w.typeOf(property, depth).text+note)
	}
	if others := s.Get("additionalProperties"); others.Len() > 0 {
		members = append(members, "[key: string]: "+w.typeOf(others, depth).text)
	}
	if len(members) == 0 {
		return "object"
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func (w *typeWriter) note(s *value) string {
	text := s.Get("description").Text()
	for _, keyword := range []string{"format", "default", "minimum", "maximum"} {
		if s.Has(keyword) {
			text += " (" + keyword + " " + s.Get(keyword).String() + ")"
		}
	}
	text = w.comment(text)
	if text == "" || w.room < 0 {
		return ""
	}
	return " /* " + strings.ReplaceAll(text, "*/", "*\\/") + " */"
}

func propertyKey(name string) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$"
	if name != "" && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789") == "" {
		return name
	}
	return jsontree.NewString(name).String()
}

func union(types []typeText) typeText {
	if slices.Contains(types, anyType) {
		return anyType
	}
	return join(types, " | ", func(t typeText) string { return t.text })
}

func join(types []typeText, operator string, text func(typeText) string) typeText {
	types = slices.Compact(types)
	switch len(types) {
	case 0:
		return anyType
	case 1:
		return types[0]
	}
	return typeText{strings.Join(texts(types, text), operator), true}
}

func texts(types []typeText, text func(typeText) string) (all []string) {
	for _, t := range types {
		all = append(all, text(t))
	}
	return all
}
