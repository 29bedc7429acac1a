package redact

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/prompt/rawjson"
)

// Masked stands in the place of a key.
const Masked = "***"

const (
	// Masking shorter values would garble every message.
	minSecretLength = 4

	minDistinctLength      = 13
	minDistinctWordyLength = 20
)

var notDistinct = regexp.MustCompile(`\s|://|^[{[]|^[\w.+-]+@[\w-]+\.[\w.]+$`)

// Distinct returns those keys, and parts of keys, that nothing else in a tool's result would match: never a word, a path
// or an address. Only they are masked there, because an agent may write a result back.
func Distinct(keys []string) (distinct []string) {
	for _, key := range keys {
		for _, part := range partsOf(key) {
			long := len(part) >= minDistinctWordyLength || len(part) >= minDistinctLength && isMixed(part)
			if long && !notDistinct.MatchString(part) && !filePath.MatchString(part) {
				distinct = append(distinct, part)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(distinct)))
}

// Masker hides known values in text. A nil Masker hides nothing.
type Masker struct {
	forms    []string
	replacer *strings.Replacer
}

// NewMasker also hides each value as programs tend to print it: escaped for
// JSON or a URL, line by line, or just the key within it.
func NewMasker(values []string) *Masker {
	var forms []string
	for _, value := range values {
		for _, part := range partsOf(value) {
			if len(part) >= minSecretLength {
				quoted := jsonc.Compact(part)
				escaped := string(quoted[1 : len(quoted)-1])
				forms = append(forms, part, escaped, url.QueryEscape(part), url.PathEscape(part))
			}
		}
	}
	// The longest goes first, or one value that begins another would leave a tail.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	forms = slices.Compact(forms)
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, Masked)
	}
	return &Masker{forms, strings.NewReplacer(pairs...)}
}

func partsOf(value string) []string {
	parts := []string{value, authScheme.ReplaceAllString(value, "")}
	for line := range strings.Lines(value) {
		parts = append(parts, strings.TrimSpace(line))
	}
	for _, key := range InText(value) {
		parts = append(parts, value[key.Start:key.End])
	}
	// Some servers take their headers or credentials as one JSON object.
	var members map[string]string
	_ = json.Unmarshal([]byte(value), &members) // the strings are read whatever else it holds
	for name, member := range members {
		for _, key := range InValue(name, member) {
			parts = append(parts, partsOf(member[key.Start:key.End])...)
		}
	}
	return parts
}

// Mask replaces each value in text with asterisks.
func (m *Masker) Mask(text string) string {
	if m == nil {
		return text
	}
	return m.replacer.Replace(text)
}

// MaskJSON masks inside the strings of a JSON text, however they are escaped,
// and keeps every other byte. It does not change text.
func (m *Masker) MaskJSON(text []byte) (_ []byte, found bool) {
	var out []byte
	done := 0
	for at := 0; m != nil; {
		start := bytes.IndexByte(text[at:], '"')
		if start < 0 {
			break
		}
		start += at
		literal := (&rawjson.Scanner{Rest: text[start:]}).Value()
		at = start + len(literal)
		if plain, _ := rawjson.String(literal); m.holds(plain) {
			out, done = append(append(out, text[done:start]...), rawjson.MustMarshal(m.Mask(plain))...), at
		}
	}
	if out == nil {
		return text, false
	}
	return append(out, text[done:]...), true
}

func (m *Masker) holds(text string) bool {
	return slices.ContainsFunc(m.forms, func(form string) bool { return strings.Contains(text, form) })
}
