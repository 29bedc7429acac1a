package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

// EveryTool stands for all tools in "alwaysAllow".
const EveryTool = "*"

// Synonyms are other clients' names for our fields.
var Synonyms = map[string]string{
	"autoApprove":         "alwaysAllow",
	"transportType":       "type",
	"transport":           "type",
	"serverUrl":           "url",
	"httpUrl":             "url",
	"uri":                 "url",
	"cmd":                 "command",
	"arguments":           "args",
	"environment":         "env",
	"envs":                "env",
	"http_headers":        "headers",
	"includeTools":        "enabledTools",
	"enabled_tools":       "enabledTools",
	"excludeTools":        "disabledTools",
	"disabled_tools":      "disabledTools",
	"tool_timeout_sec":    "timeout",
	"startup_timeout_sec": "startTimeout",
}

// remarks are fields that people and other clients add, and that need no warning.
var remarks = []string{"name", "description", "comment", "$comment", "//", "version", "gallery"}

func isComment(key string) bool { return slices.Contains(remarks, key) || strings.HasPrefix(key, "_") }

// meantGuard returns the protection that an unknown field was meant to be.
func meantGuard(name string) string {
	switch strings.ToLower(name) {
	case "rules", "rule":
		return "rules"
	case "sandbox", "sandox", "sanbox":
		return "sandbox"
	}
	return ""
}

// FieldsByName returns a struct's fields by their names in JSON.
func FieldsByName(of reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range of.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields[name] = field
	}
	return fields
}

// readFields fills the struct that into points at, by its json tags.
func (r *reader) readFields(prefix string, object hujson.Value, into any) {
	target := reflect.ValueOf(into).Elem()
	fields := FieldsByName(target.Type())
	for _, member := range r.distinctFields(prefix, object) {
		name := jsonc.Text(member.Name)
		field, known := fields[name]
		switch {
		case !known && meantGuard(name) != "":
			const format = "%.60q would be ignored, and protect nothing: write %q in the entry."
			r.refuse(format, prefix+name, meantGuard(name))
		case !known && prefix == "sandbox." && !slices.Contains(remarks, name):
			r.refuse(`Unknown field %.60q: a sandbox has "write", "read", "denyRead" and "network".`, prefix+name)
		case !known:
			r.warnUnknown(prefix, member.Name, fields)
		case jsonc.Kind(member.Value) != 'n':
			r.readValue(prefix+name, member.Value, field.Tag, target.FieldByIndex(field.Index).Addr().Interface())
		}
	}
}

func (r *reader) distinctFields(prefix string, object hujson.Value) []hujson.ObjectMember {
	return jsonc.Distinct(jsonc.Members(object), func(_, later hujson.ObjectMember) {
		if name := jsonc.Text(later.Name); prefix == "" && meantGuard(name) != "" {
			r.refuse("%q is given twice, and the first would protect nothing: join them.", name)
		} else if !slices.Contains(remarks, name) {
			r.warn(later.Name, "duplicate field %.60q: the last one is used", prefix+name)
		}
	})
}

func (r *reader) warnUnknown(prefix string, at hujson.Value, fields map[string]reflect.StructField) {
	name := jsonc.Text(at)
	if len(r.warnings) == maxWarnings || isComment(name) {
		return
	}
	meant := Synonyms[name]
	if _, known := fields[meant]; !known {
		meant = likely(name, slices.Sorted(maps.Keys(fields)))
	}
	switch {
	case name == "enabled":
		r.warn(at, `unknown field "enabled" is ignored: to switch a server off, write "disabled": true`)
	case meant != "":
		r.warn(at, "unknown field %.60q is ignored: did you mean %q?", prefix+name, meant)
	default:
		r.warn(at, "unknown field %.60q is ignored", prefix+name)
	}
}

var withoutSeparators = strings.NewReplacer("-", "", "_", "", " ", "")

func fold(word string) string { return withoutSeparators.Replace(strings.ToLower(word)) }

// DidYouMean ends a sentence about an unknown word with the candidate that it may be a misspelling of.
func DidYouMean(word string, candidates []string) string {
	if meant := likely(word, candidates); meant != "" {
		return fmt.Sprintf(": did you mean %q?", meant)
	}
	return ""
}

// likely returns the candidate that word is a misspelling of, if there is one.
func likely(word string, candidates []string) (best string) {
	const longestTypo = 40
	if len(word) > longestTypo {
		return ""
	}
	limit := min(2, len(word)/2)
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(fold(word), fold(candidate)); distance <= limit {
			best, limit = candidate, distance-1
		}
	}
	return best
}

func (r *reader) readValue(field string, v hujson.Value, tag reflect.StructTag, into any) {
	switch into := into.(type) {
	case *string:
		*into = r.text(field, v)
	case *bool:
		*into = r.flag(field, v)
	case **bool:
		*into = new(r.flag(field, v))
	case *float64:
		if n, ok := r.number(field, v, tag); ok {
			*into = n
		}
	case **float64:
		if n, ok := r.number(field, v, tag); ok {
			*into = &n
		}
	case *int:
		if n, ok := r.number(field, v, tag); ok && n != math.Trunc(n) {
			r.refuse("%q must be a whole number.", field)
		} else if ok {
			*into = int(n)
		}
	case *[]string:
		*into = r.list(field, v)
	case *map[string]string:
		*into = r.table(field, v)
	case **OAuth:
		if jsonc.Kind(v) != '{' {
			r.refuse(`%q must be an object, such as {"clientId": "…"}.`, field)
		}
		*into = &OAuth{}
		r.readFields(field+".", v, *into)
	case **Origin:
		*into = &Origin{}
		r.readFields(field+".", v, *into)
	case **Sandbox:
		*into = r.sandbox(v)
	case *Sharing:
		*into = r.sharing(v)
	case *Network:
		*into = r.network(v)
	case *json.RawMessage:
		*into = r.rulesText(v)
	}
}

// text takes a number or a boolean as it is spelt.
func (r *reader) text(field string, v hujson.Value) string {
	if kind := jsonc.Kind(v); kind == '{' || kind == '[' || kind == 'n' {
		r.refuse("%.60q must be text in double quotes.", field)
		return ""
	}
	text := jsonc.Text(v)
	if strings.ContainsRune(text, 0) {
		r.refuse("%.60q holds a NUL character: remove it.", field)
	}
	r.lint(field, text, v)
	return text
}

func (r *reader) flag(field string, v hujson.Value) bool {
	word := strings.ToLower(strings.TrimSpace(jsonc.Text(v)))
	if word != "true" && word != "false" {
		r.refuse("%q must be true or false.", field)
	}
	return word == "true"
}

// number holds a value to the range that its field gives the schema.
func (r *reader) number(field string, v hujson.Value, tag reflect.StructTag) (float64, bool) {
	bounds := map[string]float64{}
	for keyword := range strings.SplitSeq(tag.Get("jsonschema"), ",") {
		name, value, _ := strings.Cut(keyword, "=")
		bounds[name], _ = strconv.ParseFloat(value, 64)
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(jsonc.Text(v)), 64)
	if err == nil && n >= bounds["minimum"] && n <= bounds["maximum"] {
		return n, true
	}
	unit := ""
	if strings.HasSuffix(fold(field), "timeout") || field == "linger" {
		unit = " of seconds"
	}
	r.refuse("%q must be a number%s from %.0f to %.0f.", field, unit, bounds["minimum"], bounds["maximum"])
	return 0, false
}

func (r *reader) list(field string, v hujson.Value) (items []string) {
	switch {
	case jsonc.Kind(v) == '[':
		if field == "sandbox.write" || field == "sandbox.read" || field == "enabledTools" {
			items = []string{} // an empty list is not the same as none
		}
		for i, element := range jsonc.Elements(v) {
			items = append(items, r.text(field+"["+strconv.Itoa(i)+"]", element))
		}
	case field == "alwaysAllow" && jsonc.Text(v) == "true":
		items = []string{EveryTool}
	case field == "alwaysAllow" && jsonc.Text(v) == "false":
	case field == "oauth.scopes" && jsonc.Kind(v) == '"':
		items = strings.Fields(jsonc.Text(v))
	default:
		r.refuse(`%q must be a list, such as ["one", "two"].`, field)
	}
	return items
}

func (r *reader) table(field string, v hujson.Value) map[string]string {
	if jsonc.Kind(v) != '{' {
		r.refuse(`%q must be an object, such as {"NAME": "value"}.`, field)
	}
	table := map[string]string{}
	for _, member := range r.distinctFields(field+".", v) {
		if name := jsonc.Text(member.Name); jsonc.Kind(member.Value) != 'n' {
			table[name] = r.text(field+"."+name, member.Value)
		}
	}
	return table
}
