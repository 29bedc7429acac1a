package manage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/registry"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt/rawjson"
)

// This file shows and changes one key of an entry, or one setting, by its name.

// EntryKeys lists the top-level keys of an entry.
func EntryKeys() []string {
	return slices.Sorted(maps.Keys(config.FieldsByName(reflect.TypeFor[config.Entry]())))
}

// SettingNames lists the settings.
func SettingNames() []string {
	return slices.Sorted(maps.Keys(config.FieldsByName(reflect.TypeFor[workspace.SettingsPatch]())))
}

// locateKey splits a key such as sandbox.network or env.TOKEN, and returns the type of its value.
func locateKey(within reflect.Type, key string) (path []string, _ reflect.Type, err error) {
	for rest := key; rest != ""; {
		switch within.Kind() {
		case reflect.Pointer:
			within = within.Elem()
		case reflect.Map:
			return append(path, rest), within.Elem(), nil
		default:
			var name string
			name, rest, _ = strings.Cut(rest, ".")
			var fields map[string]reflect.StructField
			if within.Kind() == reflect.Struct {
				fields = config.FieldsByName(within)
			}
			field, known := fields[name]
			if !known {
				return nil, nil, fmt.Errorf("there is no key %q%s",
					key, config.DidYouMean(name, slices.Sorted(maps.Keys(fields))))
			}
			path, within = append(path, name), field.Type
		}
	}
	if len(path) == 0 {
		return nil, nil, errors.New("the key is empty")
	}
	return path, within, nil
}

// typedValue reads what a person typed for a value of that type. Several words make a list.
func typedValue(of reflect.Type, words []string) json.RawMessage {
	isList := of == reflect.TypeFor[[]string]() || of == reflect.TypeFor[config.Network]()
	isText := of == reflect.TypeFor[string]() || of == reflect.TypeFor[*string]()
	word := words[0]
	spellsJSON := json.Valid([]byte(word)) &&
		(!isList || word[0] == '[' || of.Kind() == reflect.Struct && (word == "true" || word == "false"))
	switch {
	case len(words) == 1 && spellsJSON && !isText:
		return json.RawMessage(word)
	case isList || len(words) > 1:
		return rawjson.MustMarshal(words)
	}
	return rawjson.MustMarshal(word)
}

// GetKey returns the value of an entry's key, masked, or all of the entry for an empty key.
func GetKey(s *Server, key string) (json.RawMessage, error) {
	if key == "" {
		return json.RawMessage(s.Config), nil
	}
	path, _, err := locateKey(reflect.TypeFor[config.Entry](), key)
	if err != nil {
		return nil, err
	}
	if value := rawjson.Member([]byte(s.Config), path...); value != nil {
		return value, nil
	}
	return json.RawMessage("null"), nil
}

// SetKey saves what a person typed for an entry's key. No words remove the key.
func (m *Manager) SetKey(ctx context.Context, ref api.ServerRef, key string, words []string) error {
	_, of, err := locateKey(reflect.TypeFor[config.Entry](), key)
	if err != nil {
		return err
	}
	var value json.RawMessage
	if len(words) > 0 {
		value = typedValue(of, words)
	}
	return m.SetKeyJSON(ctx, ref, key, value)
}

// SetKeyJSON saves the value of an entry's key, unless that makes the entry invalid. Nil removes the key.
func (m *Manager) SetKeyJSON(ctx context.Context, ref api.ServerRef, key string, value json.RawMessage) error {
	path, _, err := locateKey(reflect.TypeFor[config.Entry](), key)
	if err != nil {
		return err
	}
	server, err := m.FindFresh(ref)
	if err != nil {
		return err
	}
	return m.EditEntry(ctx, server.ServerRef, func(doc *config.Document) error {
		before := workspace.Find(doc.File(), ref.Name)
		if err := doc.SetPath(ref.Name, path, value); err != nil {
			return err
		}
		switch after := workspace.Find(doc.File(), ref.Name); {
		case after == nil:
		case after.Invalid != "" && after.Invalid != before.Invalid:
			return errors.New(after.Invalid)
		case len(after.Warnings) > len(before.Warnings):
			return errors.New(after.Warnings[len(after.Warnings)-1].Message)
		case server.Source == workspace.SourceProject && countKeys(after.Entry) > countKeys(before.Entry):
			return errors.New("that may be a key, and a project's file gets committed: " +
				"store it with `roo-mcp-sidecar secret set NAME`, and write ${secret:NAME}")
		}
		return nil
	})
}

func countKeys(e config.Entry) (n int) {
	e.MapKeys(func(_, _, key string) string {
		n++
		return key
	})
	return n
}

// SetSetting saves what a person typed for a setting.
func (m *Manager) SetSetting(ctx context.Context, name, word string) error {
	_, of, err := locateKey(reflect.TypeFor[workspace.SettingsPatch](), name)
	if err != nil {
		return err
	}
	var change workspace.SettingsPatch
	if word == "null" ||
		json.Unmarshal(rawjson.MustMarshal(map[string]any{name: typedValue(of, []string{word})}), &change) != nil {
		return fmt.Errorf("the setting %s must be true or false", name)
	}
	if address := change.RegistryURL; address != nil && *address != "" {
		if _, err := registry.New(*address, nil); err != nil {
			return err
		}
	}
	return m.Workspace.UpdateSettings(ctx, change)
}
