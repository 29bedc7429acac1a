// Package transport holds one conversation with one MCP server, over stdio,
// Streamable HTTP or legacy SSE, in any protocol revision.
//
// A wire carries frames. A link on top of it matches replies to requests and
// knows which requests cannot have run. A Session speaks MCP over the link.
// sdk.go says which parts are go-sdk's, and why the others are not.
//
// The package must not know about config files, approval, call timeouts or
// when to restart a server. A Session that has ended stays ended.
package transport

import (
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/prompt/rawjson"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Options say how to reach a server and where its messages go. The callbacks
// but Elicit run on the reader and must not block. Any may be nil.
type Options struct {
	Trace   func(line string) // is given each message, unmasked; may be nil
	Launch  config.Launch
	HTTP    *http.Client // from NewHTTPClient; remote servers only
	Auth    Authorizer   // optional
	Legacy  bool         // tries the older handshake first; see Info.Legacy
	Roots   []string     // folders; nil leaves the capability out
	Version string       // ours

	ProtocolVersion string                     // pins the revision
	Extensions      map[string]json.RawMessage // further capabilities to advertise, by name

	// Log gets lines of level "stderr" and "stdout", and notifications and
	// our own remarks under MCP's level names.
	Log             func(level, line string)
	OnListChanged   func(...ListKind) // runs before any later reply is delivered
	ResourceUpdated func(uri string)
	// Elicit asks the user; nil leaves the capability out. Where the protocol
	// tells which call is asking, ctx has the values of that call's context.
	Elicit func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)
}

// Info is what a server said about itself.
type Info struct {
	ProtocolVersion, Name, Version, Instructions string

	Legacy  bool   // it does not answer the probe for newer revisions
	Pid     int    // 0 for a remote server
	Address string // masked; empty for a local server
}

// A Session is a connected server. It is safe for concurrent use.
type Session struct {
	link         *link
	sdk          *mcp.ClientSession
	info         Info
	capabilities json.RawMessage // in whatever words the server gave them

	taskTools atomic.Pointer[map[string]bool] // those that run only as legacy tasks
}

// Info describes the server.
func (s *Session) Info() Info { return s.info }

func (s *Session) supports(capability ...string) bool {
	value := rawjson.Member(s.capabilities, capability...)
	return present(value) && string(value) != "false"
}

// Done is closed when the session takes no more requests.
func (s *Session) Done() <-chan struct{} { return s.link.life.Done() }

// Err says why the session is over. It is nil until Done is closed.
func (s *Session) Err() error { return s.link.err() }

// Close fails pending calls and returns when the server's process tree is gone,
// or its HTTP session released. It is needed after Done too. The calls of a
// remote session that was lost go on, since their server may still answer.
func (s *Session) Close() { s.link.close() }

// LastHeard returns when the server last sent a message of any kind.
func (s *Session) LastHeard() time.Time { return *s.link.heard.Load() }

// Ping returns nil if the server answers at all, even with an error.
func (s *Session) Ping(ctx context.Context) error {
	if err := s.link.request(ctx, s.link.ping()).err; !is[*serverError](err) {
		return err
	}
	return nil
}
