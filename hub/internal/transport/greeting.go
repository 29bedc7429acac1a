package transport

import (
	"encoding/json"
	"maps"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// readableGreeting mends the result of initialize where the SDK would refuse a
// server over a slip that does not matter, such as a number for its version.
func readableGreeting(result json.RawMessage) json.RawMessage {
	var members, capabilities map[string]json.RawMessage
	if fits[mcp.InitializeResult](result) || json.Unmarshal(result, &members) != nil {
		return result
	}
	if json.Unmarshal(members["capabilities"], &capabilities) == nil {
		for name, value := range capabilities {
			if !fits[mcp.ServerCapabilities](onlyMember(name, value)) {
				capabilities[name] = json.RawMessage("{}") // it is offered, in whatever words
			}
		}
		members["capabilities"] = mustJSON(capabilities)
	}
	maps.DeleteFunc(members, func(name string, value json.RawMessage) bool {
		return !fits[mcp.InitializeResult](onlyMember(name, value))
	})
	return mustJSON(members)
}

func fits[Shape any](raw json.RawMessage) bool { return json.Unmarshal(raw, new(Shape)) == nil }

func onlyMember(name string, value json.RawMessage) json.RawMessage {
	return mustJSON(map[string]json.RawMessage{name: value})
}
