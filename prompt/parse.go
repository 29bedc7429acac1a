package prompt

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"roo-mcp-sidecar/prompt/internal/jsontree"
	"roo-mcp-sidecar/prompt/rawjson"
)

const maxTag = 32

// ParsedCall is a call to a built-in tool that a model wrote as text.
type ParsedCall struct {
	Name string
	// Arguments is an object of the block's children. Each is a string, so that
	// JSON in it keeps its digits on the way through a JavaScript host.
	Arguments json.RawMessage
	// Partial means that the block is not closed. It must not be run.
	Partial bool
}

// A parameter is a child that a block may have.
type parameter struct {
	name   string
	isJSON bool
}

// textForms gives each built-in tool's parameters, in the order of its schema.
var textForms = sync.OnceValue(func() map[string][]parameter {
	forms := map[string][]parameter{}
	for tool, spec := range builtins {
		for name, schema := range rawjson.Members(rawjson.Member(spec.source, "properties")) {
			forms[tool] = append(forms[tool], parameter{name, rawjson.Text(schema, "type") != "string"})
		}
	}
	return forms
})

// ParseCalls returns the calls in a reply, which may still be streaming.
func ParseCalls(text string) []ParsedCall {
	var calls []ParsedCall
	for text != "" {
		var tag string
		tag, text = nextTag(text)
		if textForms()[tag] == nil {
			continue
		}
		// Prose may mention a tag; a call goes straight on to its children.
		if body := strings.TrimLeft(text, " \t\r\n"); body == "" || body[0] == '<' {
			var call ParsedCall
			call, text = parseBlock(tag, text)
			calls = append(calls, call)
		}
	}
	return calls
}

// nextTag moves past the next "<", and past the tag that it opens, if any.
func nextTag(text string) (tag, rest string) {
	_, rest, _ = strings.Cut(text, "<")
	if end := strings.IndexAny(rest[:min(len(rest), maxTag)], "<>"); end >= 0 && rest[end] == '>' {
		return rest[:end], rest[end+1:]
	}
	return "", rest
}

func parseBlock(name, text string) (call ParsedCall, rest string) {
	form, children := textForms()[name], jsontree.NewObject()
	call = ParsedCall{Name: name, Partial: true}
	for text != "" && call.Partial {
		tag, after := nextTag(text)
		if textForms()[tag] != nil {
			break
		}
		text = after
		if i := slices.IndexFunc(form, func(p parameter) bool { return p.name == tag }); i >= 0 {
			var value string
			if len(form) == 1 {
				// Nothing follows an only child, so a script may hold its closing tag.
				value, text = cutChild(text, false, "</"+name+">")
				if end := strings.LastIndex(value, "</"+tag+">"); end >= 0 {
					value = value[:end]
				}
			} else {
				value, text = cutChild(text, form[i].isJSON, "</"+tag+">", "</"+name+">")
			}
			children.Set(tag, jsontree.NewString(strings.TrimSpace(value)))
		}
		call.Partial = tag != "/"+name
	}
	call.Arguments = children.JSON()
	return call, text
}

// cutChild splits text before the first closing tag, or the start of one that is
// still arriving. In JSON it passes over strings, which may hold such tags.
func cutChild(text string, isJSON bool, closings ...string) (value, rest string) {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '<':
			for _, closing := range closings {
				if strings.HasPrefix(text[i:], closing) || strings.HasPrefix(closing, text[i:]) {
					return text[:i], text[i:]
				}
			}
		case c == '"' && isJSON:
			// Once a string is broken, quotes no longer tell what is inside one.
			var end int
			end, isJSON = endOfString(text, i)
			if isJSON {
				i = end
			}
		case c == '\\' && isJSON:
			isJSON = false
		}
	}
	return text, ""
}

// endOfString finds the closing quote, or the end of text. It fails at a line
// break, which JSON does not allow there.
func endOfString(text string, opening int) (end int, ok bool) {
	for i := opening + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i, true
		case '\n':
			return 0, false
		}
	}
	return len(text), true
}
