package config

import (
	"testing"

	"roo-mcp-sidecar/hub/internal/redact"
)

func TestOnlyWhatLooksLikeAKeyIsMaskedInResults(t *testing.T) {
	entry := serverOf(t, `{"command": "x", "args": ["--token", "arg-0123456789"], "env": {
		"API_KEY": "k/3f9a1c77e2+", "ANY": "${secret:S}", "OPAQUE": "9fQ2xLm7Tz04bVn81KcdYw3",
		"HEADERS": "{\"Authorization\": \"Bearer ntn_0123456789ab\"}", "DB": "postgres://app:Zx81-kq0P-77aa@db/app",
		"DB_PASSWORD": "postgres", "LOCAL_DB": "postgres://postgres:postgres@db/app", "MODEL": "gpt-4o-mini-2024-07-18",
		"PAGE_ID": "0123456789abcdef0123456789abcdef", "TEAM_ID": "${secret:notes_TEAM_ID}", "KEY_FILE": "/home/me/keys/id_ed25519", "AUTH_USER": "somebody.else.1@example.com"}}`).Entry
	stored := map[string]string{"S": "stored-77e2-3f9a", "notes_TEAM_ID": "fedcba9876543210fedcba9876543210"}
	launch, err := entry.Resolve(
		Vars{Secret: func(name string) (string, bool, error) { return stored[name], true, nil }})
	must(t, err)
	keys := launch.Keys
	equal(t, keys, []string{
		"9fQ2xLm7Tz04bVn81KcdYw3", "Zx81-kq0P-77aa", "arg-0123456789",
		"k/3f9a1c77e2+", "ntn_0123456789ab", "stored-77e2-3f9a",
	})

	for text, want := range map[string]string{
		`{"z": 9007199254740993, "a": ["\u00e9", "is \u006b\/3f9a1c77e2+\n"], "arg-0123456789" : "k%2F3f9a1c77e2%2B"}`: `{"z": 9007199254740993, "a": ["\u00e9", "is ***\n"], "***" : "***"}`,
		`{"a": "postgres \" b"}`: `{"a": "postgres \" b"}`,
		`["cut off`:              `["cut off`,
	} {
		got, found := redact.NewMasker(keys).MaskJSON([]byte(text))
		equal(t, []any{string(got), found}, []any{want, want != text})
	}
}
