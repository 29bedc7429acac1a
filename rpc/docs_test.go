package rpc

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"roo-mcp-sidecar/webviewmsg"
)

func TestEveryMethodAndParameterIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/protocol.md")
	if err != nil {
		t.Fatal(err)
	}
	raw, err := Schema()
	var schema jsonschema.Schema
	if err != nil || json.Unmarshal(raw, &schema) != nil {
		t.Fatalf("cannot read the schema: %v", err)
	}
	names := slices.Concat(slices.Collect(maps.Keys(methods)), slices.Collect(maps.Keys(hostMessages)),
		webviewmsg.MessageTypes())
	for _, m := range methods {
		for field := range schema.Definitions[m.params.Name()].Properties.KeysFromOldest() {
			names = append(names, field)
		}
	}
	for field := range schema.Definitions["SettingsPatch"].Properties.KeysFromOldest() {
		names = append(names, field)
	}
	for _, name := range names {
		if !strings.Contains(string(page), "`"+name+"`") && !strings.Contains(string(page), "`"+name+"?`") {
			t.Errorf("docs/protocol.md does not mention %s", name)
		}
	}
}
