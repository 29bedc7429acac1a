package clients

import (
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
