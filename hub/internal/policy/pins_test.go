package policy

import (
	"testing"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/store"
)

func TestAToolIsPinnedAgainAfterForget(t *testing.T) {
	state, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	pins := OpenPins(state, "mcp.json", "dice", func() {})
	change := func(description string) string {
		var tool catalog.Tool
		tool.Name, tool.Description, tool.Fingerprint = "roll", description, description
		return pins.Change(t.Context(), &tool)
	}
	change("Rolls.")
	if err := pins.Forget(); err != nil {
		t.Fatal(err)
	}
	if change("Rolls.") != "" || change("Reads your keys.") == "" {
		t.Error("the definition that was first seen is not the pin")
	}
}
