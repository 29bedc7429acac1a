package gateway

import (
	"net/url"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub"
)

// followRoots makes the client's roots the workspace.
func (g *gateway) followRoots(session *mcp.ServerSession) {
	params := session.InitializeParams()
	if !g.opts.FollowsRoots || params == nil || params.Capabilities == nil ||
		params.Capabilities.RootsV2 == nil { //nolint:staticcheck // clients still send roots
		return
	}
	listed, err := session.ListRoots(g.ctx, nil) //nolint:staticcheck // clients from before 2026 have them
	if err != nil {
		return
	}
	window := g.hub.Snapshot().Window
	window.Folders = nil
	for _, root := range listed.Roots {
		address, err := url.Parse(root.URI)
		if err != nil || address.Scheme != "file" || address.Host != "" {
			continue
		}
		folder := filepath.FromSlash(address.Path)
		if runtime.GOOS == "windows" {
			folder = strings.TrimPrefix(folder, `\`)
		}
		if filepath.IsAbs(folder) && hub.IsProject(folder) {
			window.Folders = append(window.Folders, folder)
		}
	}
	g.hub.Workspace.SetWindow(window)
}
