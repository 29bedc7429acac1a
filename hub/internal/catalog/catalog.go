package catalog

import (
	"slices"
	"sync"

	"roo-mcp-sidecar/prompt"
)

// Switches are the settings that bear on what is offered.
type Switches struct{ Enabled, Creation bool }

// A Scope names the servers that a caller may reach. Nil is all of them.
type Scope []string

// Has reports whether a server is within the scope.
func (s Scope) Has(server string) bool { return s == nil || slices.Contains(s, server) }

// A Catalog is all that is on offer at one moment. The zero value offers nothing.
type Catalog struct {
	switches Switches
	toolSets []*ToolSet
	names    func() *prompt.Names
}

// New keeps the work of previous where that still holds.
func New(toolSets []*ToolSet, switches Switches, previous *Catalog) Catalog {
	c := Catalog{switches: switches, toolSets: toolSets}
	if previous.names != nil && c.Same(previous) {
		c.names = previous.names
		return c
	}
	// Disabled tools are named too, so that switching one off renames no other
	// and a call to it can be explained.
	c.names = sync.OnceValue(func() *prompt.Names {
		var ids []prompt.ToolID
		for _, toolSet := range toolSets {
			for i := range toolSet.Tools {
				ids = append(ids, toolSet.idOf(&toolSet.Tools[i]))
			}
		}
		return prompt.NewNames(ids)
	})
	return c
}

// Same reports whether a model would be shown the same from both.
func (c *Catalog) Same(other *Catalog) bool {
	return c.switches.Enabled == other.switches.Enabled && c.OffersCreation(nil) == other.OffersCreation(nil) &&
		slices.EqualFunc(c.toolSets, other.toolSets, func(a, b *ToolSet) bool { return a.id == b.id })
}

// Names is the table of native names.
func (c *Catalog) Names() *prompt.Names { return c.names() }

// Within returns the tool sets of a scope.
func (c *Catalog) Within(scope Scope) []*ToolSet {
	return slices.DeleteFunc(slices.Clone(c.toolSets), func(s *ToolSet) bool { return !scope.Has(s.Server) })
}

// ToolCount counts enabled tools.
func (c *Catalog) ToolCount(scope Scope) (n int) {
	for _, toolSet := range c.Within(scope) {
		n += toolSet.enabled
	}
	return n
}

// OffersCreation is false within a scope, which a new server would be outside of.
func (c *Catalog) OffersCreation(scope Scope) bool {
	return c.switches.Enabled && c.switches.Creation && scope == nil
}

// Builtins names the built-in tools on offer. In search mode they do not depend
// on the servers.
func (c *Catalog) Builtins(search bool, scope Scope) []string {
	if !c.switches.Enabled {
		return nil
	}
	var names []string
	if search {
		names = append(names, prompt.SearchTools, prompt.UseTool)
	}
	toolSets := c.Within(scope)
	if search || slices.ContainsFunc(toolSets, (*ToolSet).hasResources) {
		names = append(names, prompt.AccessResource)
	}
	if search || len(toolSets) > 0 {
		names = append(names, prompt.ReadOutput)
	}
	if c.OffersCreation(scope) {
		names = append(names, prompt.CreateServer)
	}
	return names
}
