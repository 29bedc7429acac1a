// Package arguments reads, repairs and validates the arguments that a model
// wrote for a tool. Its errors are addressed to that model. It knows nothing of
// providers or drafts: schemas reach it in 2020-12 form.
//
// It validates without a library, because it needs all of these: exact numbers,
// every mistake with its place, a bound on its work, and no work at start-up.
// The tests hold it to the official JSON Schema suite and to another validator.
package arguments

import (
	"bytes"
	"fmt"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// Object returns args as a JSON object. It also takes the JSON text of one,
// and reads nothing, null and "" as no arguments.
func Object(args []byte) ([]byte, error) {
	if trimmed := bytes.TrimSpace(args); bytes.HasPrefix(trimmed, []byte(`"`)) {
		if text, err := jsontree.Parse(trimmed); err == nil {
			args = []byte(text.Text())
		}
	}
	trimmed := bytes.TrimSpace(args)
	if len(trimmed) == 0 || string(trimmed) == "null" {
		return []byte("{}"), nil
	}
	if err := jsontree.Check(args); err != nil {
		return nil, fmt.Errorf("the arguments are %w; send one complete JSON object", err)
	}
	if trimmed[0] != '{' {
		return nil, fmt.Errorf("the arguments must be a JSON object, not %s", clip(string(trimmed), maxQuoted))
	}
	return args, nil
}
