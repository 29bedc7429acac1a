package config

import (
	"encoding/json"

	"github.com/invopop/jsonschema"
	"github.com/tailscale/hujson"
)

// rules reads the list as compact JSON, so that comments and layout do not
// count for consent. An empty list is none.
func (r *reader) rules(v hujson.Value) json.RawMessage {
	list, isList := v.Value.(*hujson.Array)
	if !isList {
		r.refuse(`"rules" must be a list, such as [{"tool": "delete_*", "action": "deny"}].`)
	}
	if !isList || len(list.Elements) == 0 {
		return nil
	}
	v = v.Clone()
	v.Minimize()
	return v.Pack()
}

func describeRules(field *jsonschema.Schema) { field.Type = "array" }
