package protocol

import "testing"

func TestABuiltinToolReadsOnlyItsOwnParameters(t *testing.T) {
	_, s := startWith(t, Script{}, allowAll)
	// Other built-in tools have parameters of these names, with other types.
	stray := M{"server_name": "fake", "tool_name": "echo", "limit": "ten"}
	contains(t, s.Expect("invalid", "use_mcp_tool", stray), "limit", "is not a parameter")
	contains(t, s.Expect("completed", "search_mcp_tools", M{"server_name": "fake", "code": 404}), "echo")
}
