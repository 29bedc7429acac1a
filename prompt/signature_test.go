package prompt_test

import (
	"encoding/json"
	"strings"
	"testing"

	"roo-mcp-sidecar/prompt"
)

func signature(input, output string, described bool) string {
	return prompt.ToolInfo{
		Name:         "t",
		Spec:         prompt.NewSpec("", []byte(input)),
		OutputSchema: []byte(output),
	}.Signature("s", described)
}

func TestSignatures(t *testing.T) {
	for property, want := range map[string]string{
		`{"type":["integer","null"]}`:                                      `number | null`,
		`{"type":"array","items":{"enum":["a",9007199254740993]}}`:         `("a" | 9007199254740993)[]`,
		`{"type":"array","items":[{"type":"number"},{"type":"number"}]}`:   `[number, number]`,
		`{"type":"object","additionalProperties":{"type":"string"}}`:       `{[key: string]: string}`,
		`{"anyOf":[{"properties":{"a-b":{"const":1}}},{"type":"string"}]}`: `{"a-b"?: 1} | string`,
		`{"type":"array","items":{"$ref":"#"}}`:                            `object[]`,
		`{"description":"Ends */\nhere.","default":5}`:                     `any /* Ends *\/ here. (default 5) */`,
	} {
		input := `{"type":"object","properties":{"p":` + property + `},"required":["p"]}`
		if got := signature(input, "", true); got != `mcp.call("s", "t", {p: `+want+`})` {
			t.Errorf("%s gives %s", property, got)
		}
	}
	if got := signature(
		"",
		`{"properties":{"n":{"type":"number","description":"d"}}}`,
		false,
	); got != `mcp.call("s", "t", {}) → data: {n?: number}` {
		t.Errorf("got %s", got)
	}
	for _, input := range []string{
		`{"properties":{"v":{"$ref":"#/$defs/d0"}},` + fanOut("anyOf", `{"properties":{"a":{}}}`) + `}`,
		`{"properties":{` + series(3000, `"p<i>":{"enum":[`+series(50, "<i>")+`]}`) + `}}`,
	} {
		if got := signature(input, "7", true); got == "" || len(got) > 20_000 {
			t.Errorf("%.50s gives %d bytes", input, len(got))
		}
	}
}

func TestSignaturesAreSmallerThanSchemas(t *testing.T) {
	schemas, signatures := 0, 0
	for _, file := range corpusMatches(t, "tools/*.json") {
		var list struct {
			Tools []struct{ InputSchema json.RawMessage }
		}
		unmarshalFile(t, file, &list)
		for _, tool := range list.Tools {
			schema, _ := prompt.NewSpec("", tool.InputSchema).Schema()
			got := signature(string(tool.InputSchema), "", false)
			if got == "" || strings.Contains(got, "\n") {
				t.Errorf("%s gives %q", schema, got)
			}
			schemas, signatures = schemas+len(schema), signatures+len(got)
		}
	}
	t.Logf("%d of %d bytes", signatures, schemas)
	if signatures*3 > schemas {
		t.Error("the signatures take more than a third of the schemas")
	}
}

func TestScriptsInThePromptAndInText(t *testing.T) {
	mustHold(t, prompt.System(notesServer(), prompt.SystemOptions{Scripts: true, TextTools: true}),
		"<run_mcp_script><code>", `- mcp.call("notes", "add", {title?: string})`)
	calls := prompt.ParseCalls("<run_mcp_script>\n<code>return 1 <2 && '<code></code>'</code>\n</run_mcp_script>")
	if len(calls) != 1 || calls[0].Partial ||
		string(calls[0].Arguments) != `{"code":"return 1 <2 && '<code></code>'"}` {
		t.Errorf("got %+v", calls)
	}
}

func TestAScriptGetsTheWholeResult(t *testing.T) {
	long := strings.Repeat("a", 60_000)
	for raw, want := range map[string][2]string{
		withStructured(resultOf(textContent(long)), `{"n":1}`): {long, `{"n":1}`},
		`{"structuredContent":{"n":1}}`:                        {`{"n":1}`, `{"n":1}`},
		`{"content":[],"isError":true}`:                        {},
	} {
		if out, _ := render(raw, prompt.Limits{Script: true}); [2]string{out.Text, string(out.Structured)} != want {
			t.Errorf("%.80s gives %.80q and %s", raw, out.Text, out.Structured)
		}
	}
}
