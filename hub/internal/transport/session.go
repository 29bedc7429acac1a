// Package transport holds one conversation with one MCP server, over stdio,
// Streamable HTTP or legacy SSE, in any protocol revision.
//
// go-sdk negotiates the revision, numbers and cancels requests and sets the
// protocol's HTTP headers. What a server sends is read here instead, because
// the SDK decodes payloads into maps and ends a session on one bad message:
// the caller gets a result's own bytes, and the SDK a stub in their place.
//
// The package must not know about config files, approval, call timeouts or
// when to restart a server. A Session that has ended stays ended.
package transport

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/internal/config"
)

// The limits on what a server sends.
const (
	maxMessage = 128 << 20
	maxNesting = 256
	maxItems   = 10_000 // in a list or a batch
)

// verdictGrace is how long requests in flight outlive a lost remote session,
// so that each learns for itself whether the server refused it.
const verdictGrace = 2 * time.Second

// Options say how to reach a server and where its messages go. The callbacks
// may be nil. All but Elicit run on the reader and must not block.
type Options struct {
	Launch  config.Launch
	HTTP    *http.Client // from NewHTTPClient; remote servers only
	Auth    Authorizer   // optional
	Legacy  bool         // tries the older handshake first; see Info.Legacy
	Roots   []string     // folders; nil leaves the capability out
	Version string       // ours

	ProtocolVersion string                     // pins the revision
	Plain           bool                       // leaves out all that is optional: streams and capabilities
	Extensions      map[string]json.RawMessage // further capabilities to advertise, by name

	// Log gets lines of level "stderr" and "stdout", and notifications and
	// our own remarks under MCP's level names.
	Log             func(level, line string)
	ListChanged     func()
	OnListChanged   func(ListKind) // runs before any later reply is delivered
	ResourceUpdated func(uri string)
	// Elicit asks the user; nil leaves the capability out. From revision
	// 2026-07-28 on, ctx derives from that of the call which asks.
	Elicit func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)
}

// Info is what a server said about itself.
type Info struct {
	ProtocolVersion, Name, Version, Instructions string

	Legacy      bool // it does not answer the probe for newer revisions
	CanComplete bool
	Pid         int // 0 for a remote server
}

// A Session is a connected server. It is safe for concurrent use.
type Session struct {
	opts Options

	life     context.Context // ends with the session; its cause is Err
	endLife  context.CancelCauseFunc
	wires    context.Context // ends HTTP requests in flight
	cutWires context.CancelFunc
	closing  sync.Once
	heard    atomic.Pointer[time.Time]

	// Set while connecting, constant afterwards.
	conn   mcp.Connection
	child  *child  // nil unless stdio
	remote *remote // nil if stdio
	sdk    *mcp.ClientSession
	send   mcp.MethodHandler // the SDK's sender, below our middleware
	meta   mcp.Meta          // what each request carries; nil in legacy revisions
	offers mcp.ServerCapabilities
	info   Info

	mu            sync.Mutex
	pending       map[int64]*exchange
	watchers      map[int64]*progressWatcher // by progress token
	lastToken     int64
	serving       map[string]context.CancelFunc // the server's requests, by id
	subscriptions map[string]context.CancelFunc // by URI
}

func newSession(opts Options) *Session {
	s := &Session{
		opts:          opts,
		pending:       map[int64]*exchange{},
		watchers:      map[int64]*progressWatcher{},
		serving:       map[string]context.CancelFunc{},
		subscriptions: map[string]context.CancelFunc{},
	}
	s.heard.Store(new(time.Now()))
	s.life, s.endLife = context.WithCancelCause(context.Background())
	s.wires, s.cutWires = context.WithCancel(context.Background())
	return s
}

// Info describes the server.
func (s *Session) Info() Info { return s.info }

// Done is closed when the session is over for good.
func (s *Session) Done() <-chan struct{} { return s.life.Done() }

// Err says why the session is over. It is nil until Done is closed.
func (s *Session) Err() error { return context.Cause(s.life) }

// Close fails pending calls and returns when the server's process tree is
// gone, or its HTTP session released. It is needed after Done too.
func (s *Session) Close() {
	s.closing.Do(func() {
		s.cancelPending()
		s.endLife(errClosed)
		if errors.Is(s.Err(), errClosed) {
			s.cutWires()
		}
		defer time.AfterFunc(verdictGrace, s.cutWires).Stop()
		if s.sdk != nil {
			_ = s.sdk.Close() // nothing can be done about a failed goodbye
		}
		s.cutWires()
		if s.child != nil {
			<-s.child.gone
		}
		if s.remote != nil {
			s.remote.client.CloseIdleConnections()
		}
	})
}

// modern reports whether the revision is 2026-07-28 or later.
func (s *Session) modern() bool { return s.meta != nil }

// within returns a context that ends with ctx or with the session.
func (s *Session) within(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.life, cancel)
	return ctx, func() { stop(); cancel() }
}

func (s *Session) log(level, line string) {
	if s.opts.Log != nil {
		s.opts.Log(level, line)
	}
}

// LastHeard returns when the server last sent a message of any kind.
func (s *Session) LastHeard() time.Time { return *s.heard.Load() }

// Ping returns nil if the server answers at all, even with an error.
func (s *Session) Ping(ctx context.Context) error {
	method := "ping"
	if s.modern() {
		method = methodDiscover
	}
	if err := s.request(ctx, method, params{}).err; !is[*serverError](err) {
		return err
	}
	return nil
}

func (s *Session) listChanged() { s.changed(Tools, Resources, Templates, Prompts) }

func (s *Session) changed(kinds ...ListKind) {
	for _, kind := range kinds {
		if s.opts.OnListChanged != nil {
			s.opts.OnListChanged(kind)
		}
	}
	if s.opts.ListChanged != nil {
		s.opts.ListChanged()
	}
}

func (s *Session) resourceUpdated(uri string) {
	if s.opts.ResourceUpdated != nil {
		s.opts.ResourceUpdated(uri)
	}
}
