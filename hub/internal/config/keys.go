package config

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/redact"
)

// mapFound returns a copy of e in which f has replaced each value, given the keys that are in it.
func (e Entry) mapFound(f func(field, value string, keys []redact.Key) string) Entry {
	words, next := append([]string{e.Command}, e.Args...), 0
	return e.mapValues(func(field, value string) string {
		var keys []redact.Key
		switch section, name, _ := strings.Cut(field, "."); {
		case field == "command" || field == "args":
			keys = redact.InArgument(words, next)
			next++
		case field == "url":
			keys = redact.InText(value)
		case section == "env" || section == "headers" || field == "oauth.clientSecret":
			keys = redact.InValue(name, value)
		case strings.HasPrefix(name, "authorizationParams."):
			keys = redact.InArgument([]string{"", "--" + name[len("authorizationParams."):], value}, 2)
		}
		return f(field, value, keys)
	})
}

// MapKeys returns a copy of e in which replace has replaced whatever might be a key.
func (e Entry) MapKeys(replace func(field, name, key string) string) Entry {
	return e.mapFound(func(field, value string, keys []redact.Key) string {
		return redact.Replace(value, keys, func(name, key string) string { return replace(field, name, key) })
	})
}

// Masked is the entry with asterisks for whatever might be a key. It is not for a consent prompt, where a mask could
// hide what is run.
func (e Entry) Masked() Entry {
	if e.Registry != nil {
		e.Registry = &Origin{e.Registry.Name, e.Registry.Version, e.Registry.Kind, nil}
	}
	return e.MapKeys(func(_, _, _ string) string { return redact.Masked })
}

// checkUnmasked refuses an entry that was copied from a masked text.
func (e Entry) checkUnmasked() (err error) {
	e.mapFound(func(field, value string, keys []redact.Key) string {
		isMask := func(key redact.Key) bool { return value[key.Start:key.End] == redact.Masked }
		if slices.ContainsFunc(keys, isMask) || field == "url" && strings.Contains(value, redact.Masked) {
			err = fmt.Errorf("%q has *** where a key was masked: put the key back, or write ${secret:NAME}", field)
		}
		return value
	})
	return err
}

// note records the keys in an expanded value, to be masked.
func (x *expander) note(value string, keys []redact.Key) {
	for _, key := range keys {
		forms := []string{value[key.Start:key.End]}
		if plain, err := url.PathUnescape(forms[0]); err == nil {
			forms = append(forms, plain)
		}
		x.secrets = append(x.secrets, forms...)
		if key.Sure {
			x.keys = append(x.keys, forms...)
		}
	}
}

// asLiteral keeps the detector from taking part of an expanded value for a variable. No value holds a NUL.
func asLiteral(value string) string { return strings.ReplaceAll(value, "${", "\x00{") }

// noteEntry records the keys in an expanded entry.
func (x *expander) noteEntry(e Entry) {
	e.mapValues(func(_, value string) string { return asLiteral(value) }).
		mapFound(func(_, value string, keys []redact.Key) string {
			x.note(strings.ReplaceAll(value, "\x00", "$"), keys)
			return value
		})
	// A login in the address is sent as a Basic header.
	if address, err := url.Parse(e.URL); err == nil && address.User != nil {
		password, _ := address.User.Password()
		header := base64.StdEncoding.EncodeToString([]byte(address.User.Username() + ":" + password))
		x.note(header, []redact.Key{{End: len(header), Sure: true}})
	}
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
