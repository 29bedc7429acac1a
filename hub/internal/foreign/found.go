// Package foreign turns servers that are written in other forms into our entries:
// other clients' JSON, snippets from a README, command lines and URLs.
package foreign

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/jsonc"
)

var (
	inputVariable = regexp.MustCompile(`\$\{input:([^{}]+)\}`)

	// otherSections are where Codex, Zed and Goose keep their servers.
	otherSections = []string{"mcp_servers", "context_servers", "extensions"}
)

// Found is an entry from elsewhere, ready for [Found.AddTo].
type Found struct {
	Name        string
	Guessed     bool            // nobody chose the name
	Entry       json.RawMessage // without the fields that skip approval
	AlwaysAllow []string        // what the source always allows
	// Denied and Asked are the patterns of the tools that the source denies, and asks about although it allows others.
	Denied, Asked []string
	MissingType   bool
	DoubtedType   bool // its client would try the other transport too
	Notes         []string
	Invalid       string
	Unexpressed   bool // it is invalid because it has a restriction that no rule of ours could stand for
}

// Problem says why the entry cannot be added, if it cannot.
func (f Found) Problem() string {
	if f.MissingType {
		return ""
	}
	return f.Invalid
}

// Target is the command line or the URL, masked.
func (f Found) Target() string { return f.Read().Masked().Target() }

// Read is the entry, as far as it can be read.
func (f Found) Read() config.Entry {
	tree, _ := hujson.Parse(f.Entry)
	return config.ReadEntry(tree)
}

// Entries returns the servers of another client's file by name, in file order.
func Entries(root hujson.Value) ([]hujson.ObjectMember, error) {
	var entries []hujson.ObjectMember
	// Under "mcp", VS Code has a section of servers, and opencode the servers themselves.
	mcp := jsonc.Members(jsonc.Field(root, "mcp"))
	for i, member := range slices.Concat(mcp, jsonc.Members(root)) {
		switch key, kind := jsonc.Text(member.Name), jsonc.Kind(member.Value); {
		case i < len(mcp) && looksForeign(member.Value):
			entries = append(entries, member)
		case slices.Contains(otherSections, key):
			for _, entry := range jsonc.Members(member.Value) {
				if jsonc.Kind(entry.Value) == '{' {
					entries = append(entries, entry)
				}
			}
		case !slices.Contains(config.SectionKeys, key):
		case kind == '[': // Continue's
			for _, entry := range jsonc.Elements(member.Value) {
				name := jsonc.Text(jsonc.Take(entry, "name")) + jsonc.Text(jsonc.Field(entry, "uses"))
				if jsonc.Kind(entry) != '{' || name == "" {
					return nil, fmt.Errorf(`each server in the list %q needs a "name"`, key)
				}
				entries = append(entries, newMember(name, entry.Value))
			}
		case kind != '{' && kind != 'n':
			return nil, fmt.Errorf("%q must be an object of servers by name", key)
		default:
			entries = append(entries, jsonc.Members(member.Value)...)
		}
	}
	return byName(entries)
}

// Sectioned puts entries that stand bare in root into a section, as a whole file has them.
func Sectioned(root hujson.Value) hujson.Value {
	bare := slices.DeleteFunc(slices.Clone(jsonc.Members(root)), func(m hujson.ObjectMember) bool {
		return !looksForeign(m.Value)
	})
	if len(bare) == 0 {
		return root
	}
	if entries, err := Entries(root.Clone()); len(entries) > 0 || err != nil {
		return root
	}
	section := newMember(config.ServersKey, &hujson.Object{Members: bare})
	return hujson.Value{Value: &hujson.Object{Members: []hujson.ObjectMember{section}}}
}

func newMember(name string, value hujson.ValueTrimmed) hujson.ObjectMember {
	return hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: hujson.Value{Value: value}}
}

// looksForeign reports whether v is an entry in any client's shape.
func looksForeign(v hujson.Value) bool {
	return jsonc.Elements(jsonc.Field(v, "command")) != nil || config.LooksLikeEntry(jsonc.Field(v, "transport")) ||
		jsonc.Kind(jsonc.Field(jsonc.Field(v, "command"), "path")) == '"' ||
		slices.ContainsFunc([]string{"command", "url", "serverUrl", "httpUrl"}, func(field string) bool {
			return jsonc.Kind(jsonc.Field(v, field)) == '"'
		})
}

func byName(entries []hujson.ObjectMember) ([]hujson.ObjectMember, error) {
	entries = jsonc.Distinct(entries, func(_, _ hujson.ObjectMember) {})
	if len(entries) > config.MaxServers {
		return nil, config.ErrTooManyServers
	}
	return entries, nil
}

// NewFound translates what other clients spell differently, and sets aside
// whatever would let a tool run without approval. It changes entry.
func NewFound(name string, entry hujson.Value) Found {
	f := Found{Name: name}
	values := 0
	for range entry.All() {
		values++
		if values > maxEntryValues {
			f.Entry, f.Invalid = []byte("{}"), "The entry holds more than the limit of 5,000 values."
			return f
		}
	}
	if object, ok := entry.Value.(*hujson.Object); ok {
		object.Members = jsonc.Distinct(object.Members, func(_, _ hujson.ObjectMember) {})
		draft{entry, &f}.translate()
		f.inputsToSecrets(entry)
	}
	entry.Minimize()
	server := config.ReadServer(name, entry)
	f.Entry, f.Invalid, f.MissingType = entry.Pack(), server.Invalid, server.MissingType
	for _, warning := range server.Warnings {
		f.Notes = append(f.Notes, warning.Message)
	}
	if f.MissingType {
		f.Notes = append(f.Notes, `It has no "type"; that is detected when it is added.`)
	}
	return f
}

// inputsToSecrets turns what another client would ask for into what we ask for.
func (f *Found) inputsToSecrets(entry hujson.Value) {
	noted := map[string]bool{}
	jsonc.ReplaceText(entry, func(text string) string {
		return inputVariable.ReplaceAllStringFunc(text, func(input string) string {
			name := config.SafeSecretName(inputVariable.FindStringSubmatch(input)[1])
			if !noted[name] {
				noted[name] = true
				f.Notes = append(f.Notes, fmt.Sprintf("Its input becomes the secret %s, which you enter once.", name))
			}
			return "${secret:" + name + "}"
		})
	})
}

// AddTo appends the entry to a file.
func (f Found) AddTo(d *config.Document, copyAlwaysAllow bool) error {
	if err := d.Add(f.Name, f.Tree(f.Rules("")).Pack()); err != nil || !copyAlwaysAllow || len(f.AlwaysAllow) == 0 {
		return err
	}
	return d.Set(f.Name, "alwaysAllow", f.AlwaysAllow)
}

// A Rule is one of our rules, as it is written.
type Rule struct {
	Server string `json:"server,omitempty"`
	Agent  string `json:"agent,omitempty"`
	Tool   string `json:"tool"`
	Action string `json:"action"`
}

// Rules returns the source's restrictions. What it denies is denied to all, and what it asks about is asked of agent.
func (f Found) Rules(agent string) (rules []Rule) {
	for _, tool := range f.Denied {
		rules = append(rules, Rule{Tool: tool, Action: "deny"})
	}
	for _, tool := range f.Asked {
		rules = append(rules, Rule{Agent: agent, Tool: tool, Action: "ask"})
	}
	return rules
}

// Tree is the entry with further rules. One whose type is not known gets the
// likelier one, and is marked so that the server is asked.
func (f Found) Tree(rules []Rule) hujson.Value {
	entry, _ := hujson.Parse(slices.Clone(f.Entry))
	if len(rules) > 0 {
		var all []any
		for _, own := range jsonc.Elements(jsonc.Field(entry, "rules")) {
			all = append(all, json.RawMessage(own.Pack()))
		}
		for _, rule := range rules {
			all = append(all, rule)
		}
		jsonc.Put(entry, "rules", all)
	}
	if f.MissingType {
		jsonc.Put(entry, "type", config.StreamableHTTP)
		if address, _, _ := strings.Cut(f.Read().URL, "?"); strings.HasSuffix(strings.TrimRight(address, "/"), "/sse") {
			jsonc.Put(entry, "type", config.SSE)
		}
	}
	if f.MissingType || f.DoubtedType {
		jsonc.Put(entry, "detectType", true)
	}
	return entry
}
