package prompt_test

import (
	"testing"

	"roo-mcp-sidecar/prompt"
)

func TestARequiredPropertyGetsItsDefault(t *testing.T) {
	spec := prompt.NewSpec("", []byte(`{"type":"object","required":["type","n"],"properties":{
		"type":{"enum":["png","jpeg"],"default":"png"},"n":{"default":9007199254740993},"optional":{"default":1}}}`))
	for given, want := range map[string]string{
		`{}`:              `{"type":"png","n":9007199254740993}`,
		`{"type":"jpeg"}`: `{"type":"jpeg","n":9007199254740993}`,
	} {
		if got, err := spec.CheckArguments([]byte(given)); string(got) != want {
			t.Errorf("%s became %s (%v), want %s", given, got, err, want)
		}
	}
}
