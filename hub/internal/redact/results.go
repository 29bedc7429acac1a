package redact

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/prompt/rawjson"
)

// This file masks keys in results. An agent may write a result back, so it
// masks far less than a log's Masker: never a word, an address or an identifier.

const (
	minKeyLength      = 13
	minWordyKeyLength = 20
)

var (
	identifierName = regexp.MustCompile(`(?i)(?:ids?|sha|commit|hash|digest|version|revision)$`)
	spacedOrPath   = regexp.MustCompile(`\s|://|^[{[]|^(?:~|\.{1,2}|[A-Za-z]:)[/\\]|^/[^+=]*$|^[\w.+-]+@[\w-]+\.[\w.]+$`)
)

func looksLikeKey(text string) bool {
	mixed := strings.ContainsAny(text, "0123456789") && strings.Trim(text, "0123456789") != ""
	return (len(text) >= minWordyKeyLength || len(text) >= minKeyLength && mixed) && !spacedOrPath.MatchString(text)
}

// Keys returns the secrets that look like keys. Each table is given expanded, then as written.
func Keys(secrets []string, tables ...[2]map[string]string) (keys []string) {
	// A value that nothing calls a credential must look the part all the more.
	plain, credential := map[string]bool{}, map[string]bool{}
	for _, table := range tables {
		for name, value := range table[0] {
			if NamesKey(name) || strings.Contains(table[1][name], "${secret:") || issuedKey.MatchString(value) {
				credential[value] = true
			} else if identifierName.MatchString(name) || !secretName.MatchString(name) && !looksRandom(value) && !authScheme.MatchString(value) {
				plain[value] = true
			}
		}
	}
	maps.DeleteFunc(plain, func(value string, _ bool) bool { return credential[value] })
	for _, value := range secrets {
		for _, part := range partsOf(value) {
			if !plain[part] && looksLikeKey(part) {
				keys = append(keys, part)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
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
