package hub

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"sync"
	"time"

	fastjson "github.com/segmentio/encoding/json"

	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/prompt"
)

const (
	cacheFolder = "cache"
	cacheAge    = 90 * 24 * time.Hour
	cacheBytes  = 256 << 20
)

// lists is what a server told us on connecting, in the form that is cached.
type lists struct {
	Legacy          bool              `json:"legacy"` // it needs the handshake of before 2026
	ProtocolVersion string            `json:"protocolVersion"`
	Instructions    string            `json:"instructions,omitempty"`
	Tools           []json.RawMessage `json:"tools"`
	Resources       []json.RawMessage `json:"resources,omitempty"`
	Templates       []json.RawMessage `json:"resourceTemplates,omitempty"`
	Prompts         []json.RawMessage `json:"prompts,omitempty"`
}

// A listing is lists with all that is derived from them. It never changes, and
// it is kept across reconnects while its digest holds, and its work with it.
type listing struct {
	lists
	digest string // of what a model sees, in any order
	tools  []Tool // without the user's decisions
	byName map[string]int
	sorted []int // indexes of tools, by name

	indexMu    sync.Mutex
	index      *prompt.Index
	indexOffer string // the Server.offer that index was built for
}

func newListing(l lists) *listing {
	parsed := &listing{lists: l, byName: make(map[string]int, len(l.Tools))}
	for _, raw := range l.Tools {
		tool := parseTool(raw)
		if _, repeated := parsed.byName[tool.Name]; tool.Name != "" && !repeated {
			parsed.byName[tool.Name] = len(parsed.tools)
			parsed.sorted = append(parsed.sorted, len(parsed.tools))
			parsed.tools = append(parsed.tools, tool)
		}
	}
	slices.SortFunc(parsed.sorted, func(a, b int) int {
		return bytes.Compare([]byte(parsed.tools[a].Name), []byte(parsed.tools[b].Name))
	})
	parts := []string{l.Instructions}
	for _, list := range [][]json.RawMessage{l.Tools, l.Resources, l.Templates, l.Prompts} {
		items := make([]string, len(list))
		for i, raw := range list {
			items[i] = digest(compact(raw))
		}
		slices.Sort(items)
		parts = append(parts, digest(items...))
	}
	parsed.digest = digest(parts...)
	return parsed
}

// parseTool reads each field by itself, so that a mistyped one costs only itself.
func parseTool(raw json.RawMessage) Tool {
	var fields struct {
		Name        json.RawMessage `json:"name"`
		Description json.RawMessage `json:"description"`
		InputSchema json.RawMessage `json:"inputSchema"`
		Annotations json.RawMessage `json:"annotations"`
	}
	var hints struct {
		ReadOnly bool `json:"readOnlyHint"`
	}
	_, _ = fastjson.Parse(raw, &fields, fastjson.DontCopyRawMessage|fastjson.DontMatchCaseInsensitiveStructFields)
	tool := Tool{Raw: raw, InputSchema: fields.InputSchema}
	_ = fastjson.Unmarshal(fields.Name, &tool.Name)
	_ = fastjson.Unmarshal(fields.Description, &tool.Description)
	_ = fastjson.Unmarshal(fields.Annotations, &hints)
	tool.ReadOnly = hints.ReadOnly
	tool.Fingerprint = digest(tool.Description, compact(tool.InputSchema))
	tool.spec = prompt.NewSpec(tool.Description, tool.InputSchema)
	return tool
}

func compact(raw json.RawMessage) string {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil {
		return string(raw)
	}
	return out.String()
}

func (l *listing) equal(other *listing) bool {
	return other != nil && l.digest == other.digest && l.Legacy == other.Legacy && l.ProtocolVersion == other.ProtocolVersion
}

func cacheFile(launchID string) string { return filepath.Join(cacheFolder, launchID+".json") }

// readCache returns nil for a cache that is absent or damaged: the next
// connection writes it anew.
func (h *Hub) readCache(p *plan) *listing {
	cached, err := store.Read[*lists](h.state, cacheFile(p.launchID()))
	if err != nil || cached == nil {
		return nil
	}
	return newListing(*cached)
}

func (s *supervisor) writeCache(l *listing) {
	cached := &l.lists
	// A server may echo a variable's value, which must not reach the disk.
	for _, raw := range slices.Concat(l.Tools, l.Resources, l.Templates, l.Prompts) {
		if text := string(raw); s.mask(text) != text {
			s.log(levelInfo, "Its lists are not cached, because they hold a value that may be secret.")
			cached = nil
			break
		}
	}
	if err := store.Write(s.hub.state, cacheFile(s.launchID), cached); err != nil {
		s.log(levelWarn, "Cannot cache its lists: "+err.Error())
	}
}
