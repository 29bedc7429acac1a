package patch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"roo-mcp-sidecar/prompt/rawjson"
)

// A tomlDocument is edited table by table, since no encoder keeps comments.
type tomlDocument struct {
	source []byte
	data   map[string]any
	eol    string
}

func openTOML(text []byte) (document, error) {
	d := &tomlDocument{source: text, data: map[string]any{}, eol: "\n"}
	if bytes.Contains(text, []byte("\r\n")) {
		d.eol = "\r\n"
	}
	if err := toml.Unmarshal(text, &d.data); err != nil {
		return nil, fmt.Errorf("invalid TOML: %s", strings.TrimPrefix(err.Error(), "toml: "))
	}
	return d, nil
}

func (d *tomlDocument) text() []byte { return d.source }

func (d *tomlDocument) get(key []string) json.RawMessage {
	var value any = d.data
	for _, name := range key {
		table, _ := value.(map[string]any)
		value = table[name]
		if value == nil {
			return nil
		}
	}
	raw, _ := rawjson.Marshal(value)
	return raw
}

// adopt takes a new text, if it differs in nothing but the member at key.
func (d *tomlDocument) adopt(text []byte, key []string, present bool) error {
	opened, err := openTOML(text)
	next, _ := opened.(*tomlDocument)
	if err != nil || (next.get(key) != nil) != present ||
		fmt.Sprint(without(next.data, key)) != fmt.Sprint(without(d.data, key)) {
		return fmt.Errorf("%s cannot be changed safely in the way that the file is laid out: "+
			"write it as a table, [%[1]s]", strings.Join(key, "."))
	}
	d.source, d.data = text, next.data
	return nil
}

// without also drops the tables that this leaves empty.
func without(table map[string]any, key []string) map[string]any {
	table = maps.Clone(table)
	inner, _ := table[key[0]].(map[string]any)
	delete(table, key[0])
	if len(key) > 1 {
		if rest := without(inner, key[1:]); len(rest) > 0 {
			table[key[0]] = rest
		}
	}
	return table
}

// take removes the table at key and those below it. Comments that follow a table's last value stay.
func (d *tomlDocument) take(key []string) (string, error) {
	var kept, taken []byte
	var parser unstable.Parser
	parser.Reset(d.source)
	var table []string
	done, inside := 0, false
	for parser.NextExpression() {
		expression := parser.Expression()
		var names []string
		var first, last unstable.Range
		for parts := expression.Key(); parts.Next(); {
			names, last = append(names, string(parts.Node().Data)), parts.Node().Raw
			if len(names) == 1 {
				first = last
			}
		}
		isHeader := expression.Kind != unstable.KeyValue
		if isHeader {
			table, inside = names, false
		} else {
			names, last = slices.Concat(table, names), expression.Raw
		}
		if len(names) < len(key) || !slices.Equal(names[:len(key)], key) {
			continue
		}
		start := bytes.LastIndexByte(d.source[:first.Offset], '\n') + 1
		end := int(last.Offset + last.Length)
		line, _, _ := bytes.Cut(d.source[end:], []byte("\n"))
		end = min(end+len(line)+1, len(d.source))
		switch {
		case inside:
			start = done
		case isHeader && bytes.HasSuffix(d.source[done:start], []byte("\n"+d.eol)),
			isHeader && string(d.source[done:start]) == d.eol:
			start -= len(d.eol)
		case !isHeader && len(table) < len(key):
			return "", d.adopt(d.source, key, false) // it is written inline, and could not be put back as it was
		}
		kept, taken = append(kept, d.source[done:start]...), append(taken, d.source[start:end]...)
		done, inside = end, true
	}
	return string(taken), d.adopt(append(kept, d.source[done:]...), key, false)
}

func (d *tomlDocument) restore(key []string, text string) error {
	source := d.source
	if len(source) > 0 && !bytes.HasSuffix(source, []byte("\n")) {
		source = slices.Concat(source, []byte(d.eol))
	}
	if len(source) > 0 && !strings.HasPrefix(text, d.eol) {
		text = d.eol + text
	}
	return d.adopt(slices.Concat(source, []byte(text)), key, true)
}

func (d *tomlDocument) put(key []string, value json.RawMessage) (was string, err error) {
	if d.get(key) != nil {
		if was, err = d.take(key); err != nil {
			return "", err
		}
	}
	var header []string
	for _, name := range key {
		header = append(header, tomlKey(name))
	}
	text := "[" + strings.Join(header, ".") + "]" + d.eol
	for name, member := range rawjson.Members(value) {
		text += tomlKey(name) + " = " + tomlValue(member) + d.eol
	}
	return was, d.restore(key, text)
}

var bareKey = regexp.MustCompile(`^[\w-]+$`)

func tomlKey(name string) string {
	if bareKey.MatchString(name) {
		return name
	}
	return string(rawjson.MustMarshal(name))
}

// tomlValue relies on JSON's strings, numbers and booleans being TOML's too.
func tomlValue(value []byte) string {
	var parts []string
	switch value[0] {
	case '{':
		for name, member := range rawjson.Members(value) {
			parts = append(parts, tomlKey(name)+" = "+tomlValue(member))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	case '[':
		for item := range rawjson.Items(value) {
			parts = append(parts, tomlValue(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return string(value)
}

func (d *tomlDocument) setItem([]string, json.RawMessage, bool) error { return errors.ErrUnsupported }
