package jsonc

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// This file adds and removes the items of lists and objects. An item's lead is
// the space and comments before it; the closing is those before the last bracket.
// hujson marks a trailing comma by a non-nil AfterExtra on the last value.

const whitespace = " \t\r\n"

// A Layout is how a file ends its lines and indents one level.
type Layout struct{ EOL, step string }

// LayoutOf returns the layout of a text, given its tree.
func LayoutOf(text []byte, root hujson.Value) Layout {
	l := Layout{EOL: "\n", step: "  "}
	if line, _, found := bytes.Cut(text, []byte("\n")); found && bytes.HasSuffix(line, []byte("\r")) {
		l.EOL = "\r\n"
	}
	if members := Members(root); len(members) > 0 {
		if indent, _ := indentOf(members[0].Name.BeforeExtra); indent != "" {
			l.step = indent
		}
	}
	return l
}

// indentOf returns the indentation of the line on which lead ends, if lead begins it.
func indentOf(lead []byte) (indent string, ownLine bool) {
	i := bytes.LastIndexByte(lead, '\n')
	if i < 0 {
		return "", false
	}
	line := lead[i+1:]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))]), true
}

// cutLastBreak splits off the final line break and indentation, or else the final spaces.
func cutLastBreak(extra []byte) (head, tail []byte) {
	head = bytes.TrimRight(extra, " \t")
	if line, found := bytes.CutSuffix(head, []byte("\n")); found {
		head = bytes.TrimSuffix(line, []byte("\r"))
	}
	return head, extra[len(head):]
}

func isBlank(extra []byte) bool { return len(bytes.Trim(extra, whitespace)) == 0 }

func startsLine(extra []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(extra, " \t\r"), []byte("\n"))
}

// leadAfter is the lead for an item that follows one with the given lead.
func (l Layout) leadAfter(previous []byte) []byte {
	if indent, ownLine := indentOf(previous); ownLine {
		return []byte(l.EOL + indent)
	}
	return []byte(" ")
}

// MemberLead is the lead for a new last member of parent's object.
func (l Layout) MemberLead(parent hujson.ObjectMember) []byte {
	if members := Members(parent.Value); len(members) > 0 {
		return l.leadAfter(members[len(members)-1].Name.BeforeExtra)
	}
	indent, _ := indentOf(parent.Name.BeforeExtra)
	return []byte(l.EOL + indent + l.step)
}

// makeRoom moves the comments of closing before a new last item, so that they
// stay beside the item they follow. It returns that item's whole lead.
func makeRoom(closing *hujson.Extra, lead []byte) []byte {
	comments, tail := cutLastBreak(*closing)
	*closing = tail
	if !isBlank(comments) && startsLine(tail) && !startsLine(lead) {
		lead = tail // a line comment must end before the item
	}
	return slices.Concat(comments, lead)
}

func commaLike(last hujson.Value) hujson.Extra {
	if last.AfterExtra == nil {
		return nil
	}
	return hujson.Extra{}
}

// AppendMember adds a last member to parent's object.
func (l Layout) AppendMember(parent hujson.ObjectMember, name string, value hujson.ValueTrimmed) {
	object := parent.Value.Value.(*hujson.Object)
	lead := makeRoom(&object.AfterExtra, l.MemberLead(parent))
	member := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: lead, Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: []byte(" "), Value: value},
	}
	if n := len(object.Members); n > 0 {
		member.Value.AfterExtra = commaLike(object.Members[n-1].Value)
	} else if !startsLine(object.AfterExtra) {
		indent, _ := indentOf(parent.Name.BeforeExtra)
		object.AfterExtra = []byte(l.EOL + indent)
	}
	object.Members = append(object.Members, member)
}

// AppendElement adds a last item to a list.
func (l Layout) AppendElement(list *hujson.Array, value hujson.ValueTrimmed) {
	element := hujson.Value{Value: value}
	var lead []byte
	if n := len(list.Elements); n > 0 {
		lead, element.AfterExtra = l.leadAfter(list.Elements[n-1].BeforeExtra), commaLike(list.Elements[n-1])
	} else if indent, ownLine := indentOf(list.AfterExtra); ownLine {
		lead = []byte(l.EOL + indent + l.step)
	}
	element.BeforeExtra = makeRoom(&list.AfterExtra, lead)
	list.Elements = append(list.Elements, element)
}

// Format lays out a value for the member that has the given lead.
func (l Layout) Format(value json.RawMessage, lead []byte) (hujson.ValueTrimmed, error) {
	var text bytes.Buffer
	var err error
	if indent, ownLine := indentOf(lead); ownLine {
		err = json.Indent(&text, value, indent, l.step)
	} else {
		err = json.Compact(&text, value)
	}
	if err != nil {
		return nil, err
	}
	tree, err := hujson.Parse(bytes.ReplaceAll(text.Bytes(), []byte("\n"), []byte(l.EOL)))
	return tree.Value, err
}

// RemoveMembers drops every member of that name.
func RemoveMembers(object *hujson.Object, name string) {
	object.Members = removeItems(object.Members, &object.AfterExtra, name,
		func(m *hujson.ObjectMember) (first, last *hujson.Value) { return &m.Name, &m.Value })
}

// RemoveElements drops every item whose [Text] is text.
func RemoveElements(list *hujson.Array, text string) {
	list.Elements = removeItems(list.Elements, &list.AfterExtra, text,
		func(v *hujson.Value) (first, last *hujson.Value) { return v, v })
}

// removeItems drops the items that begin with text, and keeps the comments between items.
func removeItems[T any](items []T, closing *hujson.Extra, text string, ends func(*T) (first, last *hujson.Value)) []T {
	var kept []T
	var gap []byte // what is left of the items dropped since the last one kept
	dropping, trailingComma := false, false
	for i := range items {
		first, last := ends(&items[i])
		if dropping {
			first.BeforeExtra = closeGap(gap, first.BeforeExtra)
		} else {
			first.BeforeExtra = slices.Clone(first.BeforeExtra) // closeGap may write to it
		}
		trailingComma = last.AfterExtra != nil
		dropping = Text(*first) == text
		if !dropping {
			kept = append(kept, items[i])
		} else if gap = first.BeforeExtra; !isBlank(last.AfterExtra) {
			gap = closeGap(gap, last.AfterExtra)
		}
	}
	if !dropping {
		return kept
	}
	if !isBlank(gap) {
		*closing = closeGap(gap, *closing)
	}
	if len(kept) == 0 {
		if isBlank(*closing) {
			*closing = nil
		}
		return nil
	}
	if _, last := ends(&kept[len(kept)-1]); trailingComma {
		last.AfterExtra = append(hujson.Extra{}, last.AfterExtra...)
	} else {
		*closing, last.AfterExtra = slices.Concat(last.AfterExtra, *closing), nil
	}
	return kept
}

// closeGap joins what came before a dropped item to what came after it, without
// the line that it stood on. It reuses the memory of before.
func closeGap(before, after []byte) []byte {
	if startsLine(after) {
		head, _ := cutLastBreak(before)
		return append(head, after...)
	}
	return append(before, bytes.TrimLeft(after, " \t")...)
}

// OpenList makes a member's list, if it is empty, take each new item on a line of its own.
func (l Layout) OpenList(member hujson.ObjectMember) {
	list := member.Value.Value.(*hujson.Array)
	indent, ownLine := indentOf(member.Name.BeforeExtra)
	if ownLine && len(list.Elements) == 0 && isBlank(list.AfterExtra) {
		list.AfterExtra = []byte(l.EOL + indent)
	}
}

// At returns the member that a path of names leads to from parent, or nil.
func At(parent hujson.Value, path ...string) (member *hujson.ObjectMember) {
	for _, name := range path {
		member = Member(parent, name)
		if member == nil {
			return nil
		}
		parent = member.Value
	}
	return member
}

// Set gives the member at a path a value, and makes objects of those on the way.
func (l Layout) Set(parent hujson.ObjectMember, path []string, value hujson.ValueTrimmed) {
	member := Member(parent.Value, path[0])
	if member == nil {
		l.AppendMember(parent, path[0], &hujson.Object{})
		member = Member(parent.Value, path[0])
	}
	if len(path) == 1 {
		member.Value.Value = value
		return
	}
	if Kind(member.Value) != '{' {
		member.Value.Value = &hujson.Object{}
	}
	l.Set(*member, path[1:], value)
}

// LeadAt is the lead of a new member that is depth levels down.
func (l Layout) LeadAt(depth int) []byte { return []byte(l.EOL + strings.Repeat(l.step, depth)) }
