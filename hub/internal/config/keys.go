package config

import (
	"maps"
	"net/url"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/redact"
)

// MapKeys returns a copy of e in which replace has replaced each credential.
func (e Entry) MapKeys(replace func(field, name, key string) string) Entry {
	previous := ""
	return e.mapValues(func(field, value string) string {
		_, name, _ := strings.Cut(field, ".")
		switch {
		case field == "args":
			if flagWord.MatchString(previous) {
				name = previous
			}
			previous = value
		case field != "url" && field != "command" && field != "oauth.clientSecret" && !strings.HasPrefix(field, "env.") && !strings.HasPrefix(field, "headers."):
			return value
		}
		return redact.ReplaceKeys(name, value, func(name, key string) string { return replace(field, name, key) })
	})
}

// Masked is the entry with asterisks for whatever may be a credential. It is not
// for a consent question, where a mask could hide what is run.
func (e Entry) Masked() Entry {
	if e.Registry != nil {
		e.Registry = &Origin{e.Registry.Name, e.Registry.Version, e.Registry.Kind, nil}
	}
	e.Env, e.Headers = maskLiterals(e.Env), maskLiterals(e.Headers)
	if e = e.MapKeys(func(_, _, _ string) string { return redact.Masked }); e.OAuth != nil {
		e.OAuth.ClientSecret = maskLiteral("clientSecret", e.OAuth.ClientSecret)
	}
	return e
}

// noteKeys adds the credentials of an expanded entry to those that are masked.
func (x *expander) noteKeys(e Entry) {
	e.MapKeys(func(_, _, key string) string {
		x.secrets = append(x.secrets, key)
		if plain, err := url.PathUnescape(key); err == nil {
			x.secrets = append(x.secrets, plain)
		}
		return key
	})
}

// ReplaceKeysIn is MapKeys for an entry as it is written.
func ReplaceKeysIn(entry hujson.Value, replace func(field, name, key string) string) {
	rewritten, _ := hujson.Parse(jsonc.Compact(ReadEntry(entry).MapKeys(replace)))
	for _, field := range []string{"command", "args", "env", "url", "headers", "oauth"} {
		if member := jsonc.Member(entry, field); member != nil {
			copyTexts(&member.Value, jsonc.Field(rewritten, field))
		}
	}
}

// copyTexts gives into the texts of from, and keeps its order and its other members.
func copyTexts(into *hujson.Value, from hujson.Value) {
	switch parent := into.Value.(type) {
	case *hujson.Object:
		for i, member := range parent.Members {
			copyTexts(&parent.Members[i].Value, jsonc.Field(from, jsonc.Text(member.Name)))
		}
	case *hujson.Array:
		for i, element := range jsonc.Elements(from) {
			copyTexts(&parent.Elements[i], element)
		}
	default:
		if jsonc.Kind(from) == '"' && jsonc.Text(from) != jsonc.Text(*into) {
			into.Value = from.Value
		}
	}
}

// A KeyStore stores a credential under a name like the suggested one, and returns that name.
type KeyStore func(suggested, value string) (name string, err error)

// SecretName suggests a name for one of a server's secrets.
func SecretName(server, name string) string {
	return SafeSecretName(server + "_" + strings.TrimLeft(name, "-"))
}

var notInSecret = regexp.MustCompile(`[^\w.-]`)

// SafeSecretName replaces the characters that the name of a secret cannot have.
func SafeSecretName(name string) string { return notInSecret.ReplaceAllString(name, "_") }

var flagWord = regexp.MustCompile(`^--?[A-Za-z][\w.-]*$`)

// maskLiteral hides an unexpanded value. Variables are no secret themselves, so
// a value that has some is judged by the text around them.
func maskLiteral(name, value string) string {
	literal := VariablePattern.ReplaceAllStringFunc(value, func(written string) string { return parseVariable(written).fallback })
	if literal != value && !strings.Contains(value, ":-") {
		name = ""
	}
	if redact.MayBeSecret(name, strings.TrimSpace(literal)) {
		return redact.Masked
	}
	return value
}

func maskLiterals(values map[string]string) map[string]string {
	values = maps.Clone(values)
	for name, value := range values {
		values[name] = maskLiteral(name, value)
	}
	return values
}

// KeysOf returns the values in the entry's launch that look like keys.
func (e Entry) KeysOf(l Launch) []string {
	return redact.Keys(l.Secrets, [2]map[string]string{l.Env, e.Env}, [2]map[string]string{l.Headers, e.Headers})
}
