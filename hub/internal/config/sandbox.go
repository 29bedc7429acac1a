package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

// Sandbox is what a sandboxed command may reach.
type Sandbox struct {
	Write    []string `json:"write,omitzero" jsonschema_description:"The files and folders that it may change. The default is none."`
	DenyRead []string `json:"denyRead,omitempty" jsonschema_description:"What it may not read, besides the usual places of credentials."`
	Network  Network  `json:"network,omitzero" jsonschema_description:"true for any host, or a list such as [\"api.example.com\", \"*.example.org\"]. The default is none."`
	Read     []string `json:"read,omitzero" jsonschema_description:"What it may read. If given, the rest of the home folder is invisible."`
}

// What makes other programs run code when they open a project, besides git's
// files. A sandboxed server never writes there.
var (
	TriggerFolders = strings.Fields(
		`.roo .vscode .idea .claude .codex .cursor .gemini .opencode .github .zed .kilo .kilocode .continue`)
	// Each file has a content that means the same as its absence.
	TriggerFiles = map[string]string{
		".mcp.json":      "{\"mcpServers\": {}}\n",
		"opencode.json":  "{}\n",
		"opencode.jsonc": "{}\n",
		"kilo.json":      "{}\n",
		"kilo.jsonc":     "{}\n",
		".npmrc":         "",
	}
)

// Network is written as false, true or a list of hosts.
type Network struct {
	Any   bool
	Hosts []string // each exact, or "*." and a domain
}

// MarshalJSON writes the form that a file has.
func (n Network) MarshalJSON() ([]byte, error) {
	if len(n.Hosts) > 0 {
		return json.Marshal(n.Hosts)
	}
	return json.Marshal(n.Any)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (n *Network) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &n.Any) == nil {
		return nil
	}
	return json.Unmarshal(text, &n.Hosts)
}

// JSONSchema describes that form.
func (Network) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{
		AnyOf: []*jsonschema.Schema{{Type: "boolean"}, {Type: "array", Items: &jsonschema.Schema{Type: "string"}}},
	}
}

// Reach says in words what a server in this sandbox can still do.
func (s Sandbox) Reach() string {
	writes := strings.Join(append(slices.Clone(s.Write), "its own folders"), " and ")
	reads, hidden, network := "your files", "", "no network"
	if s.Read != nil {
		reads = "in your home folder only " + strings.Join(append(slices.Clone(s.Read), "its program"), " and ")
	}
	if len(s.DenyRead) > 0 {
		hidden = " and " + strings.Join(s.DenyRead, " and ")
	}
	if s.Network.Any {
		network = "any host, this machine included"
	} else if len(s.Network.Hosts) > 0 {
		network = "only " + strings.Join(s.Network.Hosts, ", ")
	}
	return fmt.Sprintf("writes only in %s, reads %s except the usual places of credentials%s, and reaches %s",
		writes, reads, hidden, network)
}

func (r *reader) sandbox(v hujson.Value) *Sandbox {
	s := &Sandbox{}
	switch word := strings.ToLower(jsonc.Text(v)); {
	case jsonc.Kind(v) == '{':
		r.readFields("sandbox.", v, s)
	case word == "false":
		return nil
	case word != "true":
		r.refuse(`"sandbox" must be true, false or an object, such as {"network": ["api.example.com"]}.`)
	}
	for _, name := range []string{"write", "read", "denyRead"} {
		if slices.ContainsFunc(jsonc.Elements(jsonc.Field(v, name)), isNoPath) {
			r.refuse(`Each item of "sandbox.%s" must be the path of a file or folder, with no "*".`, name)
		}
	}
	return s
}

// isNoPath also holds for a glob, which would be taken for a name and guard nothing.
func isNoPath(v hujson.Value) bool {
	return jsonc.Kind(v) != '"' || strings.TrimSpace(jsonc.Text(v)) == "" || strings.Contains(jsonc.Text(v), "*")
}

func (r *reader) network(v hujson.Value) Network {
	if jsonc.Kind(v) != '[' {
		word := strings.ToLower(jsonc.Text(v))
		if word != "true" && word != "false" {
			r.refuse(`"sandbox.network" must be true, false or a list of hosts, such as ["api.example.com"].`)
		}
		return Network{Any: word == "true"}
	}
	hosts := r.list("sandbox.network", v)
	for _, host := range hosts {
		if !VariablePattern.MatchString(host) && !IsHostPattern(host) {
			r.refuse(`%.60q in "sandbox.network" is not a host: `+
				`write "api.example.com" or "*.example.com", with no scheme, port or path.`, host)
		}
	}
	return Network{Hosts: hosts}
}

var hostPattern = regexp.MustCompile(`^(\*\.)?[\pL\pN_-]+(\.[\pL\pN_-]+)*\.?$`)

// IsHostPattern reports whether text may stand in a list of hosts.
func IsHostPattern(text string) bool {
	_, err := netip.ParseAddr(strings.Trim(text, "[]"))
	return err == nil || hostPattern.MatchString(text)
}

// locate makes the paths of an expanded sandbox absolute, in place.
func (s *Sandbox) locate(folder string) error {
	for _, paths := range [][]string{s.Write, s.Read, s.DenyRead} {
		for i, path := range paths {
			paths[i] = within(folder, path)
			if !filepath.IsAbs(paths[i]) {
				return errors.New(`with its variables expanded, a path in "sandbox" is empty ` +
					`or has no folder to start from`)
			}
		}
	}
	return nil
}

// Narrowed returns a sandbox that reaches no more than s. Of own, which may be
// nil, it takes what is plainly stricter.
func (s Sandbox) Narrowed(own *Sandbox) *Sandbox {
	if own == nil {
		return &s
	}
	s.DenyRead = slices.Concat(s.DenyRead, own.DenyRead)
	isSubset := func(some, all []string) bool {
		return !slices.ContainsFunc(some, func(path string) bool { return !slices.Contains(all, path) })
	}
	if isSubset(own.Write, s.Write) {
		s.Write = own.Write
	}
	if s.Read == nil || own.Read != nil && isSubset(own.Read, s.Read) {
		s.Read = own.Read
	}
	if s.Network.Any {
		s.Network = own.Network
	} else if !own.Network.Any {
		s.Network.Hosts = slices.DeleteFunc(slices.Clone(own.Network.Hosts), func(host string) bool {
			return !slices.ContainsFunc(s.Network.Hosts, func(allowed string) bool {
				return host == allowed || strings.HasPrefix(allowed, "*.") && strings.HasSuffix(host, allowed[1:])
			})
		})
	}
	return &s
}
