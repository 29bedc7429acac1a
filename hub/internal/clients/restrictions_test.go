package clients

import (
	"roo-mcp-sidecar/hub/internal/jsonc"
	"slices"
	"strings"
	"testing"
)

func TestToolPatterns(t *testing.T) {
	for pattern, want := range map[string][]string{
		"mcp__notes__echo": {"echo"},
		"mcp__no?es__e*":   {"e*"},
		"mcp__other__*":    nil,
		"mcp__notes__":     nil,
		"mcp__*":           {"*"},
		"mcp__*__drop_*":   {"*__drop_*", "_drop_*", "drop_*"},
		// A cloned project may hold this, and trying each way to match it would never end.
		strings.Repeat("*", 500): {"*"},
	} {
		if got := toolPatterns(pattern, "mcp__notes__"); !slices.Equal(got, want) {
			t.Errorf("%.30s gives %q, want %q", pattern, got, want)
		}
	}
}

func TestFrontMatterIsReadAsPeopleWriteIt(t *testing.T) {
	const file = "---\ndescription: Use when: asked\n\ndisallowedTools:\n# no writes\n- a\n\n- b\n---\ndisallowedTools: c\n"
	for _, ending := range []string{"\n", "\r\n"} {
		matter := parseFrontMatter([]byte(strings.ReplaceAll(file, "\n", ending)))
		if got := jsonc.Texts(jsonc.Field(matter, "disallowedTools")); !slices.Equal(got, []string{"a", "b"}) {
			t.Errorf("with %q, got %q", ending, got)
		}
	}
}
