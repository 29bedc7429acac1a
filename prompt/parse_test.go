package prompt_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"roo-mcp-sidecar/prompt"
)

func callsIn(text string) string {
	var lines []string
	for _, call := range prompt.ParseCalls(text) {
		lines = append(lines, fmt.Sprintf("%s %s %v", call.Name, call.Arguments, call.Partial))
	}
	return strings.Join(lines, "\n")
}

func TestTextCalls(t *testing.T) {
	const read = "<access_mcp_resource><uri>x://a?b=1&c=<2</uri></access_mcp_resource>"
	const parsedRead = `access_mcp_resource {"uri":"x://a?b=1&c=<2"} false`
	use := func(arguments string) string {
		return "<use_mcp_tool><arguments>" + arguments + "</arguments></use_mcp_tool>"
	}
	parsedUse := func(arguments string) string { return `use_mcp_tool {"arguments":` + jsonText(arguments) + `} false` }
	for _, c := range []struct{ name, text, want string }{
		{"prose", "If a < b, I use the <use_mcp_tool> tag, not <b>this</b>.", ""},
		{"spaces and order", "<use_mcp_tool>\r\n <tool_name> t </tool_name><why>no</why>\n<server_name>s</server_name>\n</use_mcp_tool>", `use_mcp_tool {"tool_name":"t","server_name":"s"} false`},
		{"two calls", use(`{"n":1.10}`) + " and " + read, parsedUse(`{"n":1.10}`) + "\n" + parsedRead},
		{"a call in a string", use(jsonText(use("{}") + read)), parsedUse(jsonText(use("{}") + read))},
		{"a missing brace", use(`{"a":1`) + read, parsedUse(`{"a":1`) + "\n" + parsedRead},
		{"a missing quote", use("{\"a\":\"b}\n") + read, parsedUse(`{"a":"b}`) + "\n" + parsedRead},
		{"an open child", "<use_mcp_tool><arguments>{}</use_mcp_tool>", parsedUse("{}")},
		{"an abandoned block", "<use_mcp_tool><tool_name>t</tool_name>" + read, `use_mcp_tool {"tool_name":"t"} true` + "\n" + parsedRead},
	} {
		if got := callsIn(c.text); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestOtherBuiltinsCanBeCalledInText(t *testing.T) {
	for text, want := range map[string]string{
		`<search_mcp_tools><query>a "b</query><limit>3</limit></search_mcp_tools>`:                                                       `{"query":"a \"b","limit":3}`,
		`<read_mcp_output><file>C:\a.txt</file><offset>7</offset></read_mcp_output>`:                                                     `{"file":"C:\\a.txt","offset":7}`,
		`<create_mcp_server><name>n</name><files>[{"path":"a","content":"</files>"}]</files><command>node</command></create_mcp_server>`: `{"name":"n","files":[{"path":"a","content":"</files>"}],"command":"node"}`,
	} {
		call := prompt.ParseCalls(text)[0]
		if got, err := prompt.Builtin(call.Name).
			CheckArguments(call.Arguments); err != nil || string(got) != want ||
			call.Partial {
			t.Errorf("%s gives %s, %v", text, got, err)
		}
	}
}

func TestEveryPrefixOfAStreamingReply(t *testing.T) {
	const (
		arguments = `{"say": "a\"</arguments></use_mcp_tool>é\\", "n": 9007199254740993}`
		opening   = "Sure, 1 < 2.\n<use_mcp_tool>"
		reply     = opening + "\n<server_name>srv</server_name>\n<tool_name>echo</tool_name>\n<arguments>\n" + arguments + "\n</arguments>\n</use_mcp_tool>"
	)
	whole := map[string]string{"server_name": "srv", "tool_name": "echo", "arguments": arguments}
	for end := range reply + " " {
		calls := prompt.ParseCalls(reply[:end])
		if end < len(opening) && len(calls) == 0 {
			continue
		}
		var children map[string]string
		if len(calls) != 1 || calls[0].Partial != (end < len(reply)) ||
			json.Unmarshal(calls[0].Arguments, &children) != nil {
			t.Fatalf("%q gives %s", reply[:end], callsIn(reply[:end]))
		}
		for name, value := range whole {
			if !strings.HasPrefix(value, children[name]) || !calls[0].Partial && children[name] != value {
				t.Fatalf("%q gives %s = %q", reply[:end], name, children[name])
			}
		}
	}
}

func TestEveryPrefixCanBePreviewed(t *testing.T) {
	const arguments = `{"say":"é\"}\u0001","n":[1,2]}`
	for _, written := range []string{arguments, jsonText(arguments), strings.Replace(jsonText(arguments), "é", `\u00e9`, 1)} {
		call := `{"server_name": "srv", "tool_name": "echo", "arguments": ` + written + `}`
		var p prompt.Preview
		for end := range call + " " {
			before := p
			p = prompt.PreviewArguments(prompt.UseTool, call[:end])
			if !strings.HasPrefix(p.Server, before.Server) || !strings.HasPrefix(p.Tool, before.Tool) ||
				!strings.HasPrefix(p.Arguments, before.Arguments) {
				t.Fatalf("%q gives %q after %q", call[:end], p, before)
			}
		}
		if p != (prompt.Preview{Server: "srv", Tool: "echo", Arguments: arguments}) {
			t.Errorf("%s gives %q", call, p)
		}
	}
	for name, want := range map[string]prompt.Preview{
		prompt.AccessResource: {URI: "x://"},
		"mcp__srv__a__b":      {Server: "srv", Tool: "a__b", Arguments: `{"uri":"x://`},
		prompt.ReadOutput:     {Tool: prompt.ReadOutput, Arguments: `{"uri":"x://`},
	} {
		if got := prompt.PreviewArguments(name, `{"uri":"x://`); got != want {
			t.Errorf("%s gives %q", name, got)
		}
	}
}

func BenchmarkParseCalls(b *testing.B) {
	for name, unit := range map[string]string{
		"brackets": "<",
		"openings": "<use_mcp_tool>",
		"quotes":   `<use_mcp_tool><arguments>{\"</arguments></use_mcp_tool>`,
	} {
		text := strings.Repeat(unit, 1e6/len(unit)) + strings.Repeat("\n", 1e5)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				prompt.ParseCalls(text)
			}
		})
	}
}
