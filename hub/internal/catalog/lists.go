// Package catalog turns what servers list into what a model is offered: names,
// definitions, search and the system prompt. All of it is immutable, and it
// knows no process or session.
package catalog

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"

	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/store"
)

// CacheFolder is where the state folder keeps lists.
const CacheFolder = "cache"

// Lists is what a server has told us, in the form that is cached.
type Lists struct {
	Legacy          bool              `json:"legacy"` // it needs the handshake of before 2026
	ProtocolVersion string            `json:"protocolVersion"`
	Instructions    string            `json:"instructions,omitempty"`
	Tools           []json.RawMessage `json:"tools"`
	Resources       []json.RawMessage `json:"resources,omitempty"`
	Templates       []json.RawMessage `json:"resourceTemplates,omitempty"`
	Prompts         []json.RawMessage `json:"prompts,omitempty"`
}

// All returns the tools, resources, templates and prompts, in that order.
func (l *Lists) All() [4][]json.RawMessage {
	if l == nil {
		return [4][]json.RawMessage{}
	}
	return [...][]json.RawMessage{l.Tools, l.Resources, l.Templates, l.Prompts}
}

// Equal ignores the order and spacing of items.
func (l *Lists) Equal(other *Lists) bool {
	if l == other || l == nil || other == nil {
		return l == other
	}
	mine, theirs := l.All(), other.All()
	return l.Legacy == other.Legacy && l.ProtocolVersion == other.ProtocolVersion &&
		l.Instructions == other.Instructions && slices.EqualFunc(mine[:], theirs[:], SameItems)
}

// SameItems compares two lists, whatever their order and spacing.
func SameItems(a, b []json.RawMessage) bool {
	sameBytes := func(x, y json.RawMessage) bool { return bytes.Equal(x, y) }
	return len(a) == len(b) && (slices.EqualFunc(a, b, sameBytes) || digestItems(a) == digestItems(b))
}

func digestItems(list []json.RawMessage) string {
	items := make([]string, len(list))
	for i, raw := range list {
		items[i] = digest.Of(compact(raw))
	}
	slices.Sort(items)
	return digest.Of(items...)
}

func compact(raw json.RawMessage) string {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil {
		return string(raw)
	}
	return out.String()
}

// A Cache is the file that keeps one launch's lists for one kind of client,
// since servers list other tools for a client that can do more.
type Cache struct {
	State        *store.Dir
	LaunchID     string
	Capabilities string
}

func (c Cache) file() string {
	return filepath.Join(CacheFolder, digest.Of(c.LaunchID, c.Capabilities)+".json")
}

// Read returns nil for a cache that is absent or damaged: the next connection
// writes it anew.
func (c Cache) Read() *Lists {
	lists, _ := store.Read[*Lists](c.State, c.file())
	return lists
}

// Write replaces the cached lists. Nil leaves none.
func (c Cache) Write(lists *Lists) error { return store.Write(c.State, c.file(), lists) }
