package config

import (
	"encoding/json"
	"testing"
)

func TestRulesAndSignInSettingsAreChecked(t *testing.T) {
	for fields, want := range map[string]string{
		`"rules": [{"tool": "a", "action": "deny"}, {"tool": "b", "action": "block"}]`: `rule 2 of "rules": "action" must be`,
		`"rules": [{"tool": "a", "action": "deny"}], "rules": []`:                      "given twice",
		`"oauth": {"authorizationParams": {"code_challenge_method": "plain"}}`:         "cannot set",
		`"oauth": {"redirectUri": "http://localhost:1/a", "callbackPort": 2}`:          "different ports",
		`"oauth": {"privateKeyFile": "key.pem"}`:                                       `needs a "clientId"`,
	} {
		contains(t, serverOf(t, `{"type": "sse", "url": "https://a.test", `+fields+`}`).Invalid, want)
	}
	s := serverOf(t,
		`{"command": "x", "alwaysAllow": ["*", "read_*"], "rules": [ /* why */ {"tool": "a", "action": "ask",},]}`)
	equal(t, []any{s.Invalid, len(s.Warnings), string(s.Entry.Rules)}, []any{"", 1, `[{"tool":"a","action":"ask"}]`})
	contains(t, s.Warnings, `"read_*" in "alwaysAllow" is taken as a name`)
}

func TestASandboxIsKeptAndOnlyNarrowed(t *testing.T) {
	global := serverOf(t, `{"command": "x", "sandbox": {"write": [], "denyRead": ["/a"], "network": ["*.a.test"]}}`)
	kept, err := global.KeepGuards(json.RawMessage(`{"command":"y","sandbox":{"network":true}}`))
	must(t, err)
	equal(t, serverOf(t, string(kept)).Entry.Sandbox, global.Entry.Sandbox)
	own := &Sandbox{
		Write:    []string{"/"},
		DenyRead: []string{"/b"},
		Network:  Network{Hosts: []string{"x.a.test", "b.test"}},
	}
	equal(t, global.Entry.Sandbox.Narrowed(own),
		&Sandbox{Write: []string{}, DenyRead: []string{"/a", "/b"}, Network: Network{Hosts: []string{"x.a.test"}}})
}

func TestAddRuleGivesEachRuleALineOnce(t *testing.T) {
	_, doc := parse("mcp.json", []byte("{\"mcpServers\": {\n  \"s\": {\n    \"command\": \"x\" // mine\n  }\n}}"))
	for _, tool := range []string{"a", "b", "a"} {
		must(t, doc.AddRule("s", json.RawMessage(`{"tool":"`+tool+`","action":"allow"}`)))
	}
	contains(t, string(doc.Bytes()), `"x", // mine
    "rules": [
      {"tool":"a","action":"allow"},
      {"tool":"b","action":"allow"}
    ]
  }`)
}
