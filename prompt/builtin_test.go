package prompt_test

import (
	"encoding/json"
	"strings"
	"testing"

	"roo-mcp-sidecar/prompt"
)

var builtinNames = []string{
	prompt.SearchTools, prompt.UseTool, prompt.AccessResource, prompt.ReadOutput, prompt.CreateServer,
}

func TestBuiltinsSuitEveryProvider(t *testing.T) {
	for _, name := range append(builtinNames, prompt.RunScript) {
		spec := prompt.Builtin(name)
		schema, err := spec.Schema()
		if err != nil {
			t.Fatal(name, err)
		}
		checkEveryFormat(t, spec.Description(), schema)
	}
	if prompt.Builtin("mcp--a--b") != nil {
		t.Error("a native name is built in")
	}
}

func TestAModelIsToldThatAScriptCanWait(t *testing.T) {
	mustHold(t, prompt.Builtin(prompt.RunScript).Description(), "setTimeout")
}

func TestSearchModeCostsAHundredth(t *testing.T) {
	size := func(spec *prompt.Spec, name string) int {
		definition, err := spec.Definition(name, prompt.FormatOpenAI)
		if err != nil {
			t.Fatal(name, err)
		}
		return len(definition)
	}
	full, small := 0, 0
	for _, file := range corpusMatches(t, "tools/*.json") {
		var list struct {
			Tools []struct {
				Name, Description string
				InputSchema       json.RawMessage
			}
		}
		unmarshalFile(t, file, &list)
		for _, tool := range list.Tools {
			full += size(prompt.NewSpec(tool.Description, tool.InputSchema), tool.Name)
		}
	}
	for _, name := range builtinNames {
		small += size(prompt.Builtin(name), name)
	}
	t.Logf("%d of %d bytes", small, full)
	if small*100 > full {
		t.Error("the built-in tools take more than 1% of the full list")
	}
}

func TestUseToolLeavesInnerArgumentsAlone(t *testing.T) {
	spec := prompt.Builtin(prompt.UseTool)
	for _, inner := range []string{`"{ \"n\": 9007199254740993, \"\\u0061\": 1.10 }"`, `{ "n" : 1.10 }`, `null`, `"{broken"`} {
		args := `{"server_name":"s","tool_name":"t","arguments":` + inner + `}`
		if got, err := spec.CheckArguments([]byte(args)); err != nil || string(got) != args {
			t.Errorf("%s became %s, %v", args, got, err)
		}
	}
	if _, err := spec.CheckArguments([]byte(`{"server_name":"s"}`)); err == nil ||
		!strings.Contains(err.Error(), "tool_name") {
		t.Errorf("without a tool: %v", err)
	}
}
