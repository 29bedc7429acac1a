package policy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/prompt/rawjson"
)

// A pin is a tool's definition as it was when the user always allowed it.
type pin struct {
	Fingerprint string          `json:"fingerprint"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
}

func pinOf(tool *catalog.Tool) pin { return pin{tool.Fingerprint, tool.Description, tool.InputSchema} }

// text is the pin for people to compare. Keys are sorted, since their order
// changes no meaning.
func (p pin) text() string {
	var schema any
	decoder := json.NewDecoder(bytes.NewReader(p.InputSchema))
	decoder.UseNumber()
	_ = decoder.Decode(&schema)
	var indented bytes.Buffer
	_ = json.Indent(&indented, rawjson.MustMarshal(schema), "", "  ")
	return fmt.Sprintf("Description:\n%s\n\nParameters:\n%s\n", p.Description, &indented)
}

// Pins are those of one entry. They are keyed by file and name, not by launch,
// so that an upgrade of the server shows what it changed.
type Pins struct {
	state   *store.Dir
	file    string
	changed func()

	mu       sync.Mutex
	compared map[string]comparison // by tool
}

// A comparison is how one definition differs from its pin.
type comparison struct{ fingerprint, change string }

// OpenPins reads nothing yet. It calls changed when [Pins.Known] has news.
func OpenPins(state *store.Dir, configPath, server string, changed func()) *Pins {
	file := filepath.Join("pins", digest.Of(configPath, server)+".json")
	return &Pins{state: state, file: file, changed: changed, compared: map[string]comparison{}}
}

// Known returns the tool's change without reading the disk, if it was compared before.
func (p *Pins) Known(tool *catalog.Tool) (change string, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c := p.compared[tool.Name]; c.fingerprint == tool.Fingerprint {
		return c.change, true
	}
	return "", false
}

// Change is empty if the tool is as it was allowed. A known change is checked
// again, as another window may have accepted it.
func (p *Pins) Change(ctx context.Context, tool *catalog.Tool) string {
	if change, ok := p.Known(tool); ok && change == "" {
		return ""
	}
	changes, err := p.compare(ctx, []*catalog.Tool{tool}, false)
	if err != nil {
		return "The definition that was allowed cannot be checked: " + err.Error()
	}
	return changes[0]
}

// Meet pins the tools that have no pin yet, and compares the others.
func (p *Pins) Meet(ctx context.Context, tools []*catalog.Tool) error {
	_, err := p.compare(ctx, tools, false)
	return err
}

// Accept pins a tool as it is now.
func (p *Pins) Accept(ctx context.Context, tool *catalog.Tool) error {
	_, err := p.compare(ctx, []*catalog.Tool{tool}, true)
	return err
}

// Forget drops all pins, so that another server of the same name starts afresh.
func (p *Pins) Forget() error {
	p.mu.Lock()
	clear(p.compared)
	p.mu.Unlock()
	return store.Write(p.state, p.file, map[string]pin{})
}

func (p *Pins) compare(ctx context.Context, tools []*catalog.Tool, replace bool) (changes []string, err error) {
	pins, err := store.Read[map[string]pin](p.state, p.file)
	mustWrite := replace || err != nil
	for _, tool := range tools {
		mustWrite = mustWrite || pins[tool.Name].Fingerprint == ""
	}
	if mustWrite {
		err = store.Update(ctx, p.state, p.file, func(stored *map[string]pin) error {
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
		return nil, err
	}
	news := false
	for _, tool := range tools {
		c := comparison{fingerprint: tool.Fingerprint}
		if pinned := pins[tool.Name]; pinned.Fingerprint != tool.Fingerprint {
			// A change of key order alone gives no diff, and means the same.
			c.change = udiff.Unified("allowed", "now", pinned.text(), pinOf(tool).text())
		}
		changes = append(changes, c.change)
		p.mu.Lock()
		// A change is always reported, as whoever found it first may not have done so yet.
		news = news || c.change != "" || p.compared[tool.Name].change != ""
		p.compared[tool.Name] = c
		p.mu.Unlock()
	}
	if news {
		p.changed()
	}
	return changes, nil
}
