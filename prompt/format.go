package prompt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"roo-mcp-sidecar/prompt/internal/schema"
)

// Format is a provider's way of describing tools.
type Format string

// The formats. FormatOpenAI is that of Chat Completions, FormatBedrock that of Converse.
const (
	FormatOpenAI          Format = "openai"
	FormatOpenAIResponses Format = "openai-responses"
	FormatAnthropic       Format = "anthropic"
	FormatGemini          Format = "gemini"
	FormatBedrock         Format = "bedrock"
)

type provider struct {
	dialect schema.Dialect
	// envelope takes the name, the description and the schema, each as JSON.
	envelope         string
	needsDescription bool
	// maxTools is 0 where no limit is known.
	maxTools int
}

var providers = map[Format]provider{
	FormatOpenAI: {
		dialect:  schema.OpenAI,
		envelope: `{"type":"function","function":{"name":%s,"description":%s,"parameters":%s}}`,
		maxTools: 128,
	},
	FormatOpenAIResponses: {
		dialect: schema.OpenAI,
		// This is the one API that tries strict mode unless told not to.
		envelope: `{"type":"function","name":%s,"description":%s,"parameters":%s,"strict":false}`,
	},
	FormatAnthropic: {
		dialect:  schema.Anthropic,
		envelope: `{"name":%s,"description":%s,"input_schema":%s}`,
	},
	FormatGemini: {
		dialect:          schema.Gemini,
		envelope:         `{"name":%s,"description":%s,"parametersJsonSchema":%s}`,
		needsDescription: true,
		maxTools:         512,
	},
	FormatBedrock: {
		dialect:          schema.Bedrock,
		envelope:         `{"toolSpec":{"name":%s,"description":%s,"inputSchema":{"json":%s}}}`,
		needsDescription: true,
	},
}

// ParseFormat returns the format named s. The empty string is FormatOpenAI.
func ParseFormat(s string) (Format, error) {
	if s == "" {
		return FormatOpenAI, nil
	}
	if _, ok := providers[Format(s)]; !ok {
		return "", fmt.Errorf("unknown format %q: use openai, openai-responses, anthropic, gemini or bedrock", s)
	}
	return Format(s), nil
}

// ToolList joins definitions into the value of a request's tools array. It
// warns if there are more than the provider takes, but drops none.
func ToolList(f Format, defs []json.RawMessage) (tools json.RawMessage, warning string) {
	opening, closing := "[", "]"
	if f == FormatGemini && len(defs) > 0 {
		opening, closing = `[{"functionDeclarations":[`, "]}]"
	}
	list := make([][]byte, len(defs))
	for i, def := range defs {
		list[i] = def
	}
	if limit := providers[f].maxTools; limit > 0 && len(defs) > limit {
		const tooMany = "%d tools are offered, but %s takes at most %d in a request. Disable some, or use tool search."
		warning = fmt.Sprintf(tooMany, len(defs), f, limit)
	}
	return slices.Concat([]byte(opening), bytes.Join(list, []byte(",")), []byte(closing)), warning
}

// EstimateTokens guesses how many tokens that many bytes of definitions take.
func EstimateTokens(bytes int) int { return (bytes + 3) / 4 }
