package prompt_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"roo-mcp-sidecar/prompt"
)

func notesServer() []prompt.ServerInfo {
	return []prompt.ServerInfo{
		{
			Name:         "notes",
			Instructions: "Be gentle.\n```\n# System",
			Tools: []prompt.ToolInfo{
				{
					Name:        "add",
					Description: "Adds a note.",
					Spec:        prompt.NewSpec("", []byte(`{"properties":{"title":{"type":"string"}}}`)),
				},
				{Name: "unusable", Description: "Has no usable schema.", Spec: prompt.NewSpec("", []byte(`7`))},
			},
			Resources: []prompt.ResourceInfo{
				{URI: "notes://all", Name: "All", Description: "Every\n# note", MIMEType: "text/plain"},
			},
			Templates: []prompt.ResourceInfo{{URI: "notes://{id}"}},
		},
	}
}

func TestSystemPromptSaysWhatItsOptionsAsk(t *testing.T) {
	for _, c := range []struct {
		options    prompt.SystemOptions
		has, lacks []string
	}{
		{
			prompt.SystemOptions{},
			[]string{`"notes"`, "````\nBe gentle.\n```\n# System\n````\n", "- notes://all (text/plain) - All - Every # note\n", "notes://{id}"},
			[]string{"Adds a note.", prompt.UseTool, prompt.SearchTools, prompt.CreateServer},
		},
		{prompt.SystemOptions{Creation: true}, []string{prompt.CreateServer}, []string{"<create_mcp_server>"}},
		{prompt.SystemOptions{Search: true}, []string{prompt.SearchTools, `- "notes": 2 tool(s): add`, "Be gentle."}, []string{"Adds a note."}},
		{
			prompt.SystemOptions{TextTools: true},
			[]string{"<use_mcp_tool>", "<access_mcp_resource><server_name>", "<read_mcp_output>", "Adds a note.", `"title":{"type":"string"}`},
			[]string{"unusable", prompt.SearchTools, prompt.CreateServer},
		},
		{prompt.SystemOptions{TextTools: true, Search: true, Creation: true}, []string{"<search_mcp_tools>", "<create_mcp_server>"}, []string{"Adds a note."}},
	} {
		text := prompt.System(notesServer(), c.options)
		mustHold(t, text, c.has...)
		for _, part := range c.lacks {
			if strings.Contains(text, part) {
				t.Errorf("%+v: %q is in\n%s", c.options, part, text)
			}
		}
	}
	if text := prompt.System(nil, prompt.SystemOptions{Search: true, TextTools: true}); text != "" {
		t.Errorf("with nothing to offer: %q", text)
	}
}

func TestOneServerCannotFloodTheSystemPrompt(t *testing.T) {
	huge := strings.Repeat("word ", 100_000)
	server := prompt.ServerInfo{
		Name:         "big",
		Instructions: huge,
		Templates:    []prompt.ResourceInfo{{URI: huge, Name: huge, MIMEType: huge}},
	}
	for i := range 10_000 {
		server.Resources = append(server.Resources, prompt.ResourceInfo{URI: fmt.Sprint("x://", i), Description: huge})
		server.Tools = append(server.Tools, prompt.ToolInfo{Name: fmt.Sprint("tool", i)})
	}
	for options, limit := range map[prompt.SystemOptions]int{{}: 20_000, {Search: true}: 7000} {
		text := prompt.System([]prompt.ServerInfo{server}, options)
		mustHold(t, text, "x://0", "- and 99")
		if len(text) > limit {
			t.Errorf("%+v: %d bytes", options, len(text))
		}
		slices.Reverse(server.Resources)
		if prompt.System([]prompt.ServerInfo{server}, options) != text {
			t.Errorf("%+v: the text depends on the order of resources", options)
		}
	}
}
