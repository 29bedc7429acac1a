package config

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

func TestEveryFieldSaysWhatAChangeEntails(t *testing.T) {
	for field := range reflect.TypeFor[Entry]().Fields() {
		kind := field.Tag.Get("change")
		if !slices.Contains([]string{changeRestarts, changeNeedsConsent, changeAppliesAtOnce}, kind) {
			t.Errorf("Entry.%s has the change tag %q: say whether it restarts, needs consent or applies live",
				field.Name, kind)
		}
		var changed Entry
		value := reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index).Addr().Interface()
		for _, sample := range []string{`true`, `1`, `"a"`, `["a"]`, `{"a":"b"}`} {
			changed = (Entry{})
			if json.Unmarshal([]byte(sample), value) == nil {
				break
			}
		}
		equal(
			t,
			[]any{
				field.Name,
				changed.LaunchKey() != Entry{}.LaunchKey(),
				changed.ConsentDigest("") != Entry{}.ConsentDigest(""),
			},
			[]any{field.Name, kind == changeRestarts, kind != changeAppliesAtOnce},
		)
	}
}

// The values are from the consent.json that the first release wrote for these entries.
func TestStoredConsentStaysValid(t *testing.T) {
	for entry, want := range map[string]string{
		`{"command":"x","args":["<a>"],"env":{"B":"1"},"cwd":"c","roots":true,"alwaysAllow":["b","a","b"],"alwaysAllowReadOnly":true}`:                     "23df73ecd961d93d7a60045ec5c7ea53",
		`{"type":"sse","url":"http://127.0.0.1:1","headers":{"A":"b"},"caFile":"c","oauth":{"clientId":"d","callbackPort":5},"alwaysAllowResources":true}`: "666a5c9bfb4049569f69aa0516485cc2",
	} {
		equal(t, entryOf(t, entry).ConsentDigest(""), want)
	}
}

func TestAFaultyGuardMakesTheEntryInvalid(t *testing.T) {
	for field, want := range map[string]string{
		`"rule":[]`: `write "rules"`, `"Rules":[]`: `write "rules"`, `"rules":{}`: "must be a list",
		`"sandox":true`: `write "sandbox"`, `"sanbox":true`: `write "sandbox"`, `"SANDBOX":true`: `write "sandbox"`,
		`"sandbox":"yes"`: "true, false or an object", `"sandbox":{"denyread":["a"]}`: "Unknown field",
		`"sandbox":{"write":"a"}`: "must be a list", `"sandbox":{"denyRead":["**/.env"]}`: "must be the path",
		`"sandbox":{"network":["https://a.example"]}`: "not a host", `"sandbox":{"network":"a.example"}`: "list of hosts",
	} {
		contains(t, serverOf(t, `{"command":"x",`+field+`}`).Invalid, want)
	}
	contains(t, serverOf(t, `{"type":"sse","url":"http://a","sandbox":true}`).Invalid, "cannot be sandboxed")
}

func TestASandboxIsLocatedAndSurvivesJSON(t *testing.T) {
	v, home := testVars(t)
	for text, want := range map[string]*Sandbox{
		`false`:                       nil,
		`true`:                        {},
		`{"read":[]}`:                 {Read: []string{}},
		`{"write":[],"network":true}`: {Write: []string{}, Network: Network{Any: true}},
		`{"write":["out"],"denyRead":["~/a"],"network":["*.${secret:KNOWN}.example","::1"]}`: {
			Write: []string{filepath.Join(v.DefaultCwd, "out")}, DenyRead: []string{filepath.Join(home, "a")},
			Network: Network{Hosts: []string{"*.plain.example", "::1"}},
		},
	} {
		sent, err := entryOf(t, `{"command":"x","sandbox":`+text+`}`).Resolve(v)
		must(t, err)
		var received Launch
		must(t, json.Unmarshal(jsonc.Compact(sent), &received))
		equal(t, []any{received, received.Sandbox}, []any{sent, want})
	}
}
