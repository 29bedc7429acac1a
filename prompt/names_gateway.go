package prompt

import "strings"

const (
	// maxGatewayName leaves 16 of a provider's 64 characters for a client's prefix.
	maxGatewayName = 48
	maxHashedTool  = maxGatewayName - hashLength - len("__")
)

// GatewayNames names tools server__tool for another MCP client, whatever the
// order of ids. Where that is too long or not unique, the server's part gives
// way to a hash, so that the name still ends in the tool's own.
//
// No name equals a built-in's, since those are short and have no "__".
func GatewayNames(ids []ToolID) map[ToolID]string {
	return assignNames(sortedIDs(ids), maxGatewayName, plainGatewayName, hashedGatewayName)
}

func plainGatewayName(id ToolID) string {
	tool := gatewayPart(id.Tool)
	name := gatewayPart(id.Server) + "__" + tool
	if len(name) > maxGatewayName && len(tool) > maxHashedTool {
		return tool
	}
	return name
}

func hashedGatewayName(id ToolID, hash string) string {
	tool := gatewayPart(id.Tool)
	tool = tool[max(0, len(tool)-maxHashedTool):]
	if room := maxHashedTool - len(tool) - len("_"); room > 0 {
		hash = prefixOf(gatewayPart(id.Server), room) + "_" + hash
	}
	return hash + "__" + tool
}

func gatewayPart(name string) string {
	return strings.Map(func(r rune) rune {
		if isNameCharacter(r) {
			return r
		}
		return '_'
	}, name)
}
