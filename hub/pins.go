package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"roo-mcp-sidecar/hub/internal/store"
)

// A pin is a tool's definition as it was when the user always allowed it.
type pin struct {
	Fingerprint string          `json:"fingerprint"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
}

func pinOf(tool *Tool) pin { return pin{tool.Fingerprint, tool.Description, tool.InputSchema} }

// text is the pin for people to compare. Keys are sorted, since their order
// changes no meaning.
func (p pin) text() string {
	var schema any
	decoder := json.NewDecoder(bytes.NewReader(p.InputSchema))
	decoder.UseNumber()
	_ = decoder.Decode(&schema)
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(toJSON(schema)), "", "  ")
	return fmt.Sprintf("Description:\n%s\n\nParameters:\n%s\n", p.Description, &indented)
}

// A pinBook holds the pins of one entry. It is keyed by file and name, not by
// launch, so that an upgrade of the server shows what it changed.
type pinBook struct {
	state *store.Dir
	file  string

	mu       sync.Mutex
	verdicts map[string]verdict // by tool
}

// A verdict is how one definition compared with its pin.
type verdict struct{ fingerprint, change string }

func newPinBook(state *store.Dir, configPath, server string) *pinBook {
	return &pinBook{state: state, file: filepath.Join("pins", digest(configPath, server)+".json"), verdicts: map[string]verdict{}}
}

// known returns the tool's change without reading the disk, if it was compared before.
func (b *pinBook) known(tool *Tool) (change string, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if v := b.verdicts[tool.Name]; v.fingerprint == tool.Fingerprint {
		return v.change, true
	}
	return "", false
}

// compare pins the tools that have no pin, or all of them if replace is set,
// and notes how each compares. It reports whether any note changed.
func (b *pinBook) compare(ctx context.Context, tools []*Tool, replace bool) (changed bool, err error) {
	pins, err := store.Read[map[string]pin](b.state, b.file)
	mustWrite := replace || err != nil
	for _, tool := range tools {
		mustWrite = mustWrite || pins[tool.Name].Fingerprint == ""
	}
	if mustWrite {
		err = store.Update(ctx, b.state, b.file, func(stored *map[string]pin) error {
			if *stored == nil {
				*stored = map[string]pin{}
			}
			pins = *stored
			for _, tool := range tools {
				if replace || pins[tool.Name].Fingerprint == "" {
					pins[tool.Name] = pinOf(tool)
				}
			}
			return nil
		})
	}
	if err != nil {
		return false, err
	}
	for _, tool := range tools {
		v := verdict{fingerprint: tool.Fingerprint}
		if pinned := pins[tool.Name]; pinned.Fingerprint != tool.Fingerprint {
			v.change = udiff.Unified("allowed", "now", pinned.text(), pinOf(tool).text())
		}
		b.mu.Lock()
		changed = changed || b.verdicts[tool.Name].change != v.change
		b.verdicts[tool.Name] = v
		b.mu.Unlock()
	}
	return changed, nil
}

// forget drops all pins, so that another server of the same name starts afresh.
func (b *pinBook) forget() error { return store.Write(b.state, b.file, map[string]pin{}) }

func (h *Hub) comparePins(ctx context.Context, s *slot, tools []*Tool, replace bool) error {
	changed, err := s.pins.compare(ctx, tools, replace)
	if changed {
		h.republish(s)
	}
	return err
}

func (h *Hub) pin(ctx context.Context, s *slot, tool *Tool) error {
	return h.comparePins(ctx, s, []*Tool{tool}, true)
}

// changeSincePin is empty if the tool is as it was allowed. A known change is
// checked again, as another window may have accepted it.
func (h *Hub) changeSincePin(ctx context.Context, server *Server, tool *Tool) string {
	if change, ok := server.slot.pins.known(tool); ok && change == "" {
		return ""
	}
	if err := h.comparePins(ctx, server.slot, []*Tool{tool}, false); err != nil {
		return "The definition that was allowed cannot be checked: " + err.Error()
	}
	change, _ := server.slot.pins.known(tool)
	return change
}

// pinTrusted pins the live tools that the config file allows, on first sight.
func (s *supervisor) pinTrusted() {
	server, err := s.hub.Snapshot().Find(s.slot.ref)
	if err != nil || server.run != s {
		return
	}
	var unseen []*Tool
	for i := range server.Tools {
		if _, seen := s.slot.pins.known(&server.Tools[i]); !seen && server.plan.trusts(&server.Tools[i]) {
			unseen = append(unseen, &server.Tools[i])
		}
	}
	if len(unseen) == 0 {
		return
	}
	// A window that closes right after connecting must still leave its pins.
	if err := s.hub.comparePins(context.WithoutCancel(s.ctx), s.slot, unseen, false); err != nil {
		s.log(levelWarn, "Cannot pin its allowed tools, so they will ask: "+err.Error())
	}
}

// AcceptDefinition pins a changed tool anew. fingerprint is that of the
// definition that the user was shown.
func (h *Hub) AcceptDefinition(ctx context.Context, ref ServerRef, toolName, fingerprint string) error {
	server, err := h.Snapshot().Find(ref)
	if err != nil {
		return err
	}
	tool := server.tool(toolName)
	if tool == nil || tool.Fingerprint != fingerprint {
		return errors.New("the tool has changed again since it was shown: review it once more")
	}
	return h.pin(ctx, server.slot, tool)
}
