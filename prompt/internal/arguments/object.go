// Package arguments reads, repairs and validates the arguments that a model
// wrote for a tool. Its errors are addressed to that model. It knows nothing of
// providers or drafts: schemas reach it in 2020-12 form.
package arguments

import (
	"bytes"
	"fmt"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// Object returns args as a JSON object. It also takes the JSON text of one,
// and reads nothing, null and "" as no arguments.
func Object(args []byte) ([]byte, jsontree.Stats, error) {
	if trimmed := bytes.TrimSpace(args); bytes.HasPrefix(trimmed, []byte(`"`)) {
		if text, err := jsontree.Parse(trimmed); err == nil {
			args = []byte(text.Text())
		}
	}
	trimmed := bytes.TrimSpace(args)
	if len(trimmed) == 0 || string(trimmed) == "null" {
		return []byte("{}"), jsontree.Stats{}, nil
	}
	stats, err := jsontree.Scan(args)
	if err != nil {
		return nil, stats, fmt.Errorf("the arguments are %w; send one complete JSON object", err)
	}
	if trimmed[0] != '{' {
		return nil, stats, fmt.Errorf(
			"the arguments must be a JSON object, not %s",
			clip(string(trimmed[:min(len(trimmed), 2*maxQuoted)]), maxQuoted),
		)
	}
	return args, stats, nil
}
