// Package webviewmsg speaks Roo Code's webview messages: it turns those from
// the view into hub calls, and hub snapshots and calls into posts to the view.
// It knows nothing of frames, and reaches its host only through [Host].
package webviewmsg

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt/rawjson"
)

// postPause gathers a burst of changes, such as 20 servers starting, into few posts.
const postPause = 20 * time.Millisecond

// Host is the program that shows the view.
type Host struct {
	// Post sends one of the …Post types. It may wait for a slow reader.
	Post         func(message any)
	OpenFile     func(path string, line int)
	ShowDocument func(Document)
	ToolsChanged func()
	Caller       api.Caller // for the calls that the user makes in the view
	OmitStatus   bool       // it has no use for mcpExecutionStatus
}

// View keeps every view of one window up to date with its hub.
type View struct {
	hub       *hub.Hub
	host      Host
	calls     recentCalls
	documents sync.Map // of *openDocument, by id

	stopActivity atomic.Pointer[context.CancelFunc]

	shapeMu sync.Mutex
	shapes  map[*hub.Server]Shaped[McpServer] // those of the latest list

	postMu     sync.Mutex
	announced  *hub.Snapshot // as of the last ToolsChanged
	posted     *hub.Snapshot // nil when the list is due
	stateIsDue bool
}

// New returns a view that posts nothing before [View.Follow] or [View.Sync].
func New(h *hub.Hub, host Host) *View {
	return &View{hub: h, host: host, announced: h.Snapshot(), calls: recentCalls{changed: make(chan struct{}, 1)}}
}

// Follow posts changes until ctx ends. A slow host skips states, and so needs
// no queue.
func (v *View) Follow(ctx context.Context) {
	for ctx.Err() == nil {
		time.Sleep(postPause)
		select {
		case <-v.Sync().Superseded():
		case <-v.calls.changed:
		case <-ctx.Done():
		}
	}
}

// Sync posts what has changed, and returns the snapshot that the view now shows.
func (v *View) Sync() *hub.Snapshot {
	v.postMu.Lock()
	defer v.postMu.Unlock()
	now := v.hub.Snapshot()
	if !now.Same(&v.announced.Catalog) {
		v.host.ToolsChanged()
	}
	if v.stateIsDue || now.Settings != v.announced.Settings {
		post := StatePost{Type: "state"}
		post.State.Settings, post.State.MCPServers = now.Settings, v.Servers(now)
		v.host.Post(post)
	}
	if now != v.posted {
		v.host.Post(ServersPost{Type: "mcpServers", MCPServers: v.Servers(now), Overview: overview(now)})
	}
	v.announced, v.posted, v.stateIsDue = now, now, false
	if post, due := v.calls.drain(); due {
		v.host.Post(post)
	}
	return now
}

func (v *View) resendState() {
	v.postMu.Lock()
	defer v.postMu.Unlock()
	v.posted, v.stateIsDue = nil, true
}

// Servers returns a snapshot's entries in Roo's shape. One that has not
// changed is not shaped again.
func (v *View) Servers(s *hub.Snapshot) []Shaped[McpServer] {
	v.shapeMu.Lock()
	defer v.shapeMu.Unlock()
	list := make([]Shaped[McpServer], len(s.Servers))
	shapes := make(map[*hub.Server]Shaped[McpServer], len(s.Servers))
	for i, server := range s.Servers {
		list[i] = v.shapes[server]
		if list[i] == nil {
			list[i] = Shaped[McpServer](rawjson.MustMarshal(Describe(server)))
		}
		shapes[server] = list[i]
	}
	v.shapes = shapes
	return list
}
