package prompt

import "roo-mcp-sidecar/prompt/rawjson"

// Preview is what can be told of a call that is still being written.
type Preview struct {
	Server string
	Tool   string
	URI    string
	// Arguments is as much of the tool's arguments as has arrived.
	Arguments string
}

// PreviewArguments reads any prefix of a call's arguments. For a native name,
// Server and Tool are a guess from its spelling.
func PreviewArguments(name, partialJSON string) Preview {
	if name != UseTool && name != AccessResource {
		id := guessID(name)
		return Preview{Server: id.Server, Tool: id.Tool, Arguments: partialJSON}
	}
	var p Preview
	for key, value := range rawjson.Members([]byte(partialJSON)) {
		switch key {
		case "server_name":
			p.Server = partialText(value)
		case "tool_name":
			p.Tool = partialText(value)
		case "uri":
			p.URI = partialText(value)
		case "arguments":
			p.Arguments = partialText(value)
		}
	}
	return p
}

// partialText decodes as much of a string as there is. Other values stay JSON.
func partialText(value []byte) string {
	if !opens(value, '"') {
		return string(value)
	}
	text, _ := rawjson.String(value)
	return text
}
