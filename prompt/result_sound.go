package prompt

import (
	"encoding/json"
	"regexp"
	"slices"
	"sync"

	"roo-mcp-sidecar/prompt/rawjson"
)

// isSoundBlock reports whether a block may be passed on as it is. Strict MCP
// clients refuse a whole result over one missing or mistyped member.
func isSoundBlock(block []byte) bool {
	if !isJSON(block) || !hasSoundMembers(block) {
		return false
	}
	switch c := readContent(block); stringOf(c.kind) {
	case "audio":
		return c.mimeType != nil && isPlainBase64(c.data)
	case "resource_link":
		return c.name != nil
	case "resource":
		inner := readContent(c.resource)
		return hasSoundMembers(c.resource) && inner.uri != nil && (inner.text != nil || isPlainBase64(inner.data))
	}
	return true
}

// timestamp matches a JSON string that holds an RFC 3339 time.
var timestamp = sync.OnceValue(func() *regexp.Regexp {
	const date, time = `\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])`, `([01]\d|2[0-3])(:[0-5]\d){2}(\.\d+)?`
	return regexp.MustCompile(`^"` + date + `T` + time + `(Z|[+-]\d\d:\d\d)"$`)
})

func hasSoundMembers(object []byte) bool {
	for key, value := range rawjson.Members(object) {
		sound := true
		switch key {
		case "text", "data", "blob", "mimeType", "uri", "name", "title", "description":
			sound = opens(value, '"')
		case "_meta":
			sound = opens(value, '{')
		case "annotations":
			sound = opens(value, '{') && hasSoundMembers(value)
		case "size":
			_, sound = decoded[float64](value)
		case "priority":
			priority, ok := decoded[float64](value)
			sound = ok && priority >= 0 && priority <= 1
		case "audience":
			roles, ok := decoded[[]string](value)
			isUnknown := func(role string) bool { return role != "user" && role != "assistant" }
			sound = ok && !slices.ContainsFunc(roles, isUnknown)
		case "lastModified":
			sound = timestamp().Match(value)
		case "icons":
			_, sound = decoded[[]struct{ Src string }](value)
		}
		if !sound {
			return false
		}
	}
	return true
}

func isPlainBase64(literal []byte) bool {
	_, ok := decoded[[]byte](literal)
	return ok
}

// decoded takes null for a wrong type, as clients do.
func decoded[T any](raw []byte) (value T, ok bool) {
	ok = string(raw) != "null" && json.Unmarshal(raw, &value) == nil
	return value, ok
}
