package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/test/port"
)

func connectScripted(
	t *testing.T,
	opts Options,
	handle func(http.ResponseWriter, *http.Request, request) bool,
) *Session {
	t.Helper()
	headers := opts.Launch.Headers
	opts.Launch = serve(t, config.StreamableHTTP, scripted(handle))
	opts.Launch.Headers = headers
	return connect(t, opts)
}

// lostSessionAnswers are the ways in which servers say that they do not know a session.
var lostSessionAnswers = []struct {
	status int
	text   string
	rpc    bool
}{
	{404, "", false},
	{404, "Session not found", true},
	{400, "No valid session ID provided", true},
	{400, "", false},
	{401, "unknown session", false},
	{410, "Sitzung abgelaufen", false},
	{200, "who are you?", true},
	{500, "cannot read properties of undefined", false},
}

func TestLostSession(t *testing.T) {
	t.Parallel()
	for _, c := range lostSessionAnswers {
		for _, beforeCalls := range []bool{true, false} {
			t.Run(fmt.Sprint(c, " before the calls: ", beforeCalls), func(t *testing.T) {
				t.Parallel()
				const parallel = 4
				var lost atomic.Bool
				var received atomic.Int32
				lost.Store(beforeCalls)
				allReceived := make(chan bool)
				s := connectScripted(t, Options{}, func(w http.ResponseWriter, _ *http.Request, r request) bool {
					if r.Method == methodCallTool && received.Add(1) == parallel {
						lost.Store(true)
						close(allReceived)
					}
					if r.Method == methodCallTool && !beforeCalls {
						<-allReceived
					}
					if r.ID == nil || !lost.Load() {
						return false
					}
					w.WriteHeader(c.status)
					if c.rpc {
						fmt.Fprint(w, r.failure(-32001, c.text))
					} else {
						fmt.Fprint(w, c.text)
					}
					return true
				})
				var calls sync.WaitGroup
				for range parallel {
					calls.Go(func() {
						_, err := s.Call(deadline(t), ToolCall{Name: "any"})
						if errors.Is(err, ErrNotSent) != beforeCalls || !beforeCalls && !MayHaveRun(err) {
							t.Errorf("call: %v; session: %v", err, s.Err())
						}
						s.Close() // as the hub does, while the other calls are still out
					})
				}
				calls.Wait()
				if !Unreachable(s.Err()) || beforeCalls && received.Load() > 0 {
					t.Errorf("%d calls were sent; session: %v", received.Load(), s.Err())
				}
			})
		}
	}
}

func TestACallDoesNotTakeAnotherRequestsFailureForItsOwn(t *testing.T) {
	t.Parallel()
	var session atomic.Pointer[Session]
	var lost atomic.Bool
	session.Store(connectScripted(t, Options{}, func(w http.ResponseWriter, _ *http.Request, r request) bool {
		if r.Method == methodCallTool {
			session.Load().link.end(&remoteError{text: "cannot connect", unconnected: true})
			lost.Store(true)
		}
		if r.ID == nil || !lost.Load() {
			return false
		}
		w.WriteHeader(http.StatusNotFound)
		return true
	}))
	if err := callFails(t, session.Load(), "any", ""); !MayHaveRun(err) || errors.Is(err, ErrNotSent) {
		t.Errorf("it may have run: %v", err)
	}
}

func TestServerThatRejectsPingIsNotChecked(t *testing.T) {
	t.Parallel()
	var pings atomic.Int32
	next := scripted(func(http.ResponseWriter, *http.Request, request) bool { return false })
	launch := serve(t, config.StreamableHTTP, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"ping"`)) {
			pings.Add(1)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	}))
	s := connect(t, Options{Launch: launch})
	if got := call(t, s, "any", ""); got != exact || pings.Load() > 1 {
		t.Errorf("got %s after %d pings", got, pings.Load())
	}
}

func TestAcceptedCallEndsWithItsStream(t *testing.T) {
	t.Parallel()
	for _, resumable := range []bool{true, false} {
		calls, dropped := make(chan request, 1), make(chan request, 1)
		s := connectScripted(t, Options{}, func(w http.ResponseWriter, httpReq *http.Request, r request) bool {
			switch {
			case r.Method == methodCallTool:
				w.WriteHeader(http.StatusAccepted)
				calls <- r
			case httpReq.Method != http.MethodGet:
				return false
			case httpReq.Header.Get("Last-Event-ID") == "e1":
				sendEvents(w, "id: e2\ndata: "+(<-dropped).result(exact)+"\n\n")
			default:
				sendEvents(w, map[bool]string{true: "id: e1\ndata:\n\n"}[resumable])
				select {
				case r := <-calls:
					dropped <- r
				case <-httpReq.Context().Done():
				}
			}
			return true
		})
		if resumable {
			contains(t, call(t, s, "slow", ""), exact)
		} else if err := callFails(t, s, "slow", "", "202", "cannot be resumed"); !MayHaveRun(err) {
			t.Errorf("it may have run: %v", err)
		}
	}
}

type revocableToken struct {
	tokens
	signedOut atomic.Bool
}

func (a *revocableToken) Token(context.Context) (string, error) {
	if a.signedOut.Load() {
		return "", errNoMoreTokens
	}
	return "mine", nil
}

func TestSessionIsDeletedAfterSignOut(t *testing.T) {
	t.Parallel()
	auth, deleted := &revocableToken{}, make(chan string, 1)
	s := connectScripted(t, Options{Auth: auth}, func(_ http.ResponseWriter, r *http.Request, _ request) bool {
		if r.Method == http.MethodDelete {
			deleted <- r.Header.Get(sessionHeader) + " " + r.Header.Get("Authorization")
		}
		return false
	})
	auth.signedOut.Store(true)
	s.Close()
	contains(t, await(t, deleted), "s1 Bearer mine")
}

func TestFailureOfOneCallSparesTheSessionAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	abort := func() { panic(http.ErrAbortHandler) }
	cases := map[string]func(http.ResponseWriter, request){
		"400 Bad Request": func(w http.ResponseWriter, _ request) { w.WriteHeader(http.StatusBadRequest) },
		"credentials":     func(w http.ResponseWriter, _ request) { w.WriteHeader(http.StatusUnauthorized) },
		"smaller":         func(w http.ResponseWriter, _ request) { w.WriteHeader(http.StatusRequestEntityTooLarge) },
		"500 Internal":    func(w http.ResponseWriter, _ request) { w.WriteHeader(http.StatusInternalServerError) },
		"again later":     func(w http.ResponseWriter, _ request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"session expired": func(w http.ResponseWriter, r request) { fmt.Fprint(w, r.failure(-32004, "browser session expired")) },
		"not valid":       func(w http.ResponseWriter, _ request) { fmt.Fprint(w, "{oops") },
		"text/html":       func(w http.ResponseWriter, _ request) { w.Header().Set("Content-Type", "text/html") },
		"128 MiB":         func(w http.ResponseWriter, _ request) { w.Header().Set("Content-Length", fmt.Sprint(maxMessage+1)) },
		"ask it for less": func(w http.ResponseWriter, _ request) {
			sendEvents(w, "data: ")
			for mebibyte, i := strings.Repeat("x", 1<<20), 0; i < 130; i++ {
				fmt.Fprint(w, mebibyte)
			}
		},
		"was lost":                   func(http.ResponseWriter, request) { abort() },
		"before the server answered": func(w http.ResponseWriter, _ request) { sendEvents(w, ": working\n\ndata: {"); abort() },
		"not repeated":               func(w http.ResponseWriter, _ request) { fmt.Fprint(w, "{"); w.(http.Flusher).Flush(); abort() },
	}
	var runs atomic.Int32
	// This header makes net/http think that a POST can be repeated.
	opts := Options{Launch: config.Launch{Headers: map[string]string{"Idempotency-Key": "1"}}}
	s := connectScripted(t, opts, func(w http.ResponseWriter, _ *http.Request, r request) bool {
		fail := cases[r.Params.Name]
		if fail != nil {
			runs.Add(1)
			fail(w, r)
		}
		return fail != nil
	})
	for want := range cases {
		if err := callFails(t, s, want, "", want); errors.Is(err, ErrNotSent) || runs.Swap(0) != 1 {
			t.Errorf("%s: not run exactly once: %v", want, err)
		}
		if got := call(t, s, "fine", ""); got != exact {
			t.Errorf("after %s: %s", want, got)
		}
	}
}

func TestReplyIsResumedNotRequestedAgain(t *testing.T) {
	t.Parallel()
	calls := make(chan request, 9)
	s := connectScripted(t, Options{}, func(w http.ResponseWriter, httpReq *http.Request, r request) bool {
		switch {
		case r.Method == methodCallTool:
			calls <- r
			sendEvents(w, "id: e1\r\nretry: 10\r\ndata:\r\n\r\n")
		case httpReq.Header.Get("Last-Event-ID") == "e1" && httpReq.Header.Get(sessionHeader) == "s1":
			twoLines := strings.Replace((<-calls).result(exact), ",", ",\ndata: ", 1)
			sendEvents(w, "event: other\ndata: x\n\ndata: junk\n\nevent: message\ndata: "+twoLines+"\n\n")
		default:
			return false
		}
		return true
	})
	if got := call(t, s, "slow", ""); got != exact || len(calls) != 0 {
		t.Errorf("got %s after %d more calls", got, len(calls))
	}
}

func TestRetryAfterIsRespected(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	s := connectScripted(t, Options{}, func(w http.ResponseWriter, _ *http.Request, r request) bool {
		if r.ID != nil {
			requests.Add(1)
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return r.ID != nil
	})
	for range 2 {
		if err := callFails(t, s, "any", "", "try again in"); RetryAfter(err) < 59*time.Minute || !Unreachable(err) {
			t.Errorf("retry after %v: %v", RetryAfter(err), err)
		}
	}
	if requests.Load() != 1 || s.Err() != nil {
		t.Errorf("%d requests; session: %v", requests.Load(), s.Err())
	}
}

func TestNotificationStreamReopens(t *testing.T) {
	t.Parallel()
	var opens atomic.Int32
	updated, changed := make(chan string, 9), make(chan bool, 99)
	opts := Options{
		ResourceUpdated: func(uri string) { updated <- uri },
		OnListChanged:   func(...ListKind) { changed <- true },
	}
	s := connectScripted(t, opts, func(w http.ResponseWriter, httpReq *http.Request, _ request) bool {
		switch opens.Add(1) {
		case 1:
			time.Sleep(streamOpenTimeout + 100*time.Millisecond) // withholds the headers
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			sendEvents(w,
				`data: {"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":"a:b"}}`+"\n\n")
		default:
			http.NotFound(w, httpReq)
		}
		return true
	})
	await(t, changed)
	contains(t, await(t, updated), "a:b")
	await(t, s.Done())
	contains(t, s.Err().Error(), "ended the session")
}

func TestSubscriptionsReopen(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(sdkHandler(config.StreamableHTTP, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(server.Close)
	updated, changed := make(chan string, 9), make(chan bool, 99)
	s := connect(t, Options{
		Launch:          config.Launch{Type: config.StreamableHTTP, URL: server.URL},
		ResourceUpdated: func(uri string) { updated <- uri },
		OnListChanged:   func(...ListKind) { changed <- true },
	})
	if _, err := s.Subscribe(deadline(t), "note://a"); err != nil {
		t.Fatal(err)
	}
	server.CloseClientConnections()
	await(t, changed) // for what the gap may have hidden
	await(t, updated)
	call(t, s, "change", "")
	await(t, changed)
	await(t, updated)
}

func TestStoppedServer(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{config.StreamableHTTP, config.SSE} {
		server := &httptest.Server{Listener: port.Reserve(t), Config: &http.Server{Handler: sdkHandler(kind, nil)}}
		server.Config.SetKeepAlivesEnabled(false)
		server.Start()
		opts := Options{Launch: config.Launch{Type: kind, URL: server.URL + "/?key=hunter2"}}
		s := connect(t, opts)
		port.Close(t, server.Listener)
		server.CloseClientConnections()
		server.Close()
		if kind == config.SSE {
			await(t, s.Done())
		}
		if err := callFails(t, s, "echo", ""); !errors.Is(err, ErrNotSent) || !Unreachable(s.Err()) {
			t.Errorf("%s: %v", kind, err)
		}
		_, err := Connect(deadline(t), opts)
		contains(t, fmt.Sprint(err), "check that the server is running")
		if !Unreachable(err) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

// tokens is an Authorizer that has a fixed number of tokens to offer.
type tokens struct {
	current atomic.Int32
	last    int32
}

var errNoMoreTokens = errors.New("sign in")

func (a *tokens) Token(context.Context) (string, error) { return fmt.Sprint(a.current.Load()), nil }
func (a *tokens) Exhausted() error                      { return errNoMoreTokens }
func (a *tokens) Rejected(context.Context, string, *http.Response) error {
	if a.current.Load() == a.last {
		return errNoMoreTokens
	}
	a.current.Add(1)
	return nil
}

func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer 1" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func TestAuthorizer(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{config.StreamableHTTP, config.SSE} {
		launch := serve(t, kind, guarded(sdkHandler(kind, nil)))
		if _, err := Connect(deadline(t), Options{Launch: launch, Auth: &tokens{}}); !errors.Is(err, errNoMoreTokens) {
			t.Errorf("%s without a token: %v", kind, err)
		}
		auth := &tokens{last: 1000}
		s := connect(t, Options{Launch: launch, Auth: auth})
		contains(t, call(t, s, "echo", `{"a":1}`), `{"a":1}`)
		auth.current.Store(2) // from now on no token is good
		if err := callFails(t, s, "echo", ""); !errors.Is(err, errNoMoreTokens) || Unreachable(err) || s.Err() != nil {
			t.Errorf("%s: %v; session: %v", kind, err, s.Err())
		}
		if _, err := Connect(deadline(t), Options{Launch: launch, Auth: auth}); !errors.Is(err, errNoMoreTokens) {
			t.Errorf("%s with bad tokens: %v", kind, err)
		}
	}
}

func TestRequiredPageIsOfferedAndTheCallNotRepeated(t *testing.T) {
	t.Parallel()
	var asked string
	var runs atomic.Int32
	opts := Options{Elicit: func(_ context.Context, params json.RawMessage) (json.RawMessage, error) {
		asked = string(params)
		return []byte(`{"action":"accept"}`), nil
	}}
	s := connectScripted(t, opts, func(w http.ResponseWriter, _ *http.Request, r request) bool {
		if r.Method == methodCallTool {
			runs.Add(1)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32042,"message":"link your account",
				"data":{"elicitations":[{"mode":"url","url":"https://example.test/link"}]}}}`, r.ID)
		}
		return r.Method == methodCallTool
	})
	_ = callFails(t, s, "any", "", "try again when they are done", "link your account")
	contains(t, fmt.Sprint(asked, runs.Load()), `example.test/link"}1`)
}
