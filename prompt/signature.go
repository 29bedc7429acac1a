package prompt

import (
	"fmt"

	"roo-mcp-sidecar/prompt/internal/jsontree"
	"roo-mcp-sidecar/prompt/internal/schema"
)

// Signature shows on one line how a script calls the tool, with TypeScript's
// types, or is "" if the tool cannot be used. described adds what the schemas
// say of each property.
func (t ToolInfo) Signature(server string, described bool) string {
	comment := func(string) string { return "" }
	if described {
		comment = func(text string) string { return oneLine(text, 2*maxLabel) }
	}
	input, err := schema.Read(t.Spec.source)
	if _, unusable := t.Spec.Schema(); err != nil || unusable != nil {
		return ""
	}
	arguments := input.TypeScript(comment)
	if arguments == schema.AnyType || arguments == "object" {
		arguments = "{}"
	}
	signature := fmt.Sprintf("mcp.call(%s, %s, %s)", jsontree.NewString(server), jsontree.NewString(t.Name), arguments)
	if output, err := schema.Read(t.OutputSchema); err == nil {
		if data := output.TypeScript(comment); data != schema.AnyType {
			signature += " → data: " + data
		}
	}
	return signature
}

// Summary is the start of the tool's description, on one line.
func (t ToolInfo) Summary(characters int) string { return oneLine(t.Description, characters) }
