package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// announcePause gathers a burst of changes into one notification.
const announcePause = 50 * time.Millisecond

func (g *gateway) current() *catalog {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.currentLocked()
}

// currentLocked rebuilds the catalog only if the hub has changed.
func (g *gateway) currentLocked() *catalog {
	if s := g.hub.Snapshot(); g.catalog == nil || g.catalog.snapshot != s {
		g.catalog = newCatalog(s, g.opts, g.catalog)
	}
	return g.catalog
}

// awaitLists waits, only early on, for the servers that have no cached list.
func (g *gateway) awaitLists(ctx context.Context) *catalog {
	ctx, cancel := context.WithDeadline(ctx, g.opened.Add(firstListWait))
	defer cancel()
	g.hub.AwaitLists(ctx)
	return g.current()
}

func (g *gateway) list(ctx context.Context, req client, member string) (mcp.Result, error) {
	which := member
	if member == "tools" && drawsApps(req.ClientCapabilities()) {
		which = appTools
	}
	g.awaitLists(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	return newReply(req, uncached(req, map[string]any{member: g.refreshLocked(which)})), nil
}

// refreshLocked returns a list. If clients were given another, it tells them
// all: the one that asks is not the only one.
func (g *gateway) refreshLocked(member string) json.RawMessage {
	given, list := g.listed[member], g.currentLocked().lists[member]()
	g.listed[member] = list
	if given == nil || bytes.Equal(given, list) {
		return list
	}
	// Adding to a registry is the SDK's one way to notify clients of every
	// revision. Nothing added here is ever listed or called.
	switch member {
	case "tools", appTools:
		g.server.AddTool(&mcp.Tool{Name: "changed", InputSchema: map[string]any{"type": "object"}}, nil)
	case "prompts":
		g.server.AddPrompt(&mcp.Prompt{Name: "changed"}, nil)
	default:
		g.server.AddResource(&mcp.Resource{URI: "changed:"}, nil)
	}
	return list
}

// announceChanges tells clients when a list that they were given is out of date.
func (g *gateway) announceChanges() {
	for {
		g.mu.Lock()
		snapshot := g.hub.Snapshot()
		for member := range g.listed {
			g.refreshLocked(member)
		}
		g.mu.Unlock()
		select {
		case <-snapshot.Superseded():
			time.Sleep(announcePause)
		case <-g.ctx.Done():
			return
		}
	}
}
