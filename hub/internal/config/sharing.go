package config

import (
	"encoding/json"
	"strings"

	"github.com/invopop/jsonschema"
	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

// Sharing says which clients use one process of a server. Empty leaves that to the setting.
type Sharing string

// The values of "shared".
const (
	Private           Sharing = "false"
	SharedEverywhere  Sharing = "true"
	SharedInWorkspace Sharing = "workspace"
)

// MarshalJSON writes the form that a file has.
func (s Sharing) MarshalJSON() ([]byte, error) {
	if s == SharedInWorkspace {
		return json.Marshal(string(s))
	}
	return json.Marshal(s == SharedEverywhere)
}

// JSONSchema describes that form.
func (Sharing) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Enum: []any{false, true, string(SharedInWorkspace)}}
}

func (r *reader) sharing(v hujson.Value) Sharing {
	s := Sharing(strings.ToLower(strings.TrimSpace(jsonc.Text(v))))
	if s != Private && s != SharedEverywhere && s != SharedInWorkspace {
		r.refuse(`"shared" must be true, false or "workspace".`)
	}
	return s
}
