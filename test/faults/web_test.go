package faults

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/test/port"
)

// outage is how long a server is down or broken.
const outage = 100 * time.Millisecond

// A webProxy stands on loopback between the sidecar and a remote server.
type webProxy struct {
	t       *testing.T
	counter *counter
	dice    *dice
	kind    string
	address string
	back    *httptest.Server

	handler    atomic.Pointer[http.Handler] // of the server as last started
	brokenWith atomic.Int64                 // the status with which it gives every request an internal error
	restarting sync.Mutex
	front      *http.Server
}

func startWebProxy(t *testing.T, c *counter, d *dice, kind string) M {
	listener := port.Reserve(t)
	p := &webProxy{t: t, counter: c, dice: d, kind: kind, address: listener.Addr().String()}
	p.back = httptest.NewServer(
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*p.handler.Load()).ServeHTTP(w, r) }))
	t.Cleanup(func() { p.back.Config.Close() })
	p.start(listener)
	return M{"type": kind, "url": "http://" + p.address + "/mcp"}
}

func (p *webProxy) start(listener net.Listener) {
	p.forgetSessions()
	front := &http.Server{Handler: p}
	context.AfterFunc(p.t.Context(), func() { front.Close() })
	go front.Serve(listener) //nolint:errcheck // it ends by a fault
	p.front = front
}

func (p *webProxy) forgetSessions() {
	server := p.counter.newServer()
	get := func(*http.Request) *mcp.Server { return server }
	var handler http.Handler = mcp.NewSSEHandler(get, nil)
	if p.kind != "sse" {
		handler = mcp.NewStreamableHTTPHandler(get,
			&mcp.StreamableHTTPOptions{Stateless: p.counter.revision == modern, JSONResponse: p.dice.number(2) == 0})
	}
	p.handler.Store(&handler)
}

// restart refuses connections for a while. A graceful one lets open requests finish.
func (p *webProxy) restart(gracefully bool) {
	if !p.restarting.TryLock() {
		return
	}
	defer p.restarting.Unlock()
	if gracefully {
		go p.front.Shutdown(p.t.Context()) //nolint:errcheck // a stream may outlast the test
	} else {
		p.front.Close()
	}
	for p.t.Context().Err() == nil {
		time.Sleep(outage)
		if listener, err := net.Listen("tcp", p.address); err == nil {
			p.start(listener)
			return
		}
	}
}

func (p *webProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if status := p.brokenWith.Load(); status != 0 {
		answerBroken(w, int(status), body)
		return
	}
	switch p.dice.roll(
		"drop request",
		"swallow request",
		"delay request",
		"err before",
		"forget sessions",
		"crash",
		"restart",
	) {
	case "drop request":
		panic(http.ErrAbortHandler)
	case "swallow request":
		<-r.Context().Done()
		return
	case "delay request":
		p.dice.delay()
	case "err before":
		p.answerError(w)
		return
	case "forget sessions":
		p.forgetSessions()
	case "crash":
		go p.restart(false)
	case "restart":
		go p.restart(true)
	}

	onward, _ := http.NewRequestWithContext(r.Context(), r.Method, p.back.URL+r.RequestURI, bytes.NewReader(body))
	onward.Header = r.Header
	resp, err := p.back.Client().Do(onward)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer resp.Body.Close()
	if r.Method != http.MethodGet && !bytes.Contains(body, []byte("subscriptions/listen")) {
		whole, _ := io.ReadAll(resp.Body) // so that what follows happens to a call that has run
		resp.Body = io.NopCloser(bytes.NewReader(whole))
	}

	switch p.dice.roll("drop reply", "swallow reply", "delay reply", "err after", "break") {
	case "drop reply":
		panic(http.ErrAbortHandler)
	case "swallow reply":
		<-r.Context().Done()
		return
	case "delay reply":
		p.dice.delay()
	case "err after":
		p.answerError(w)
		return
	case "break":
		status := []int{200, 400, 500}[p.dice.number(3)]
		p.brokenWith.Store(int64(status))
		time.AfterFunc(outage, func() { p.brokenWith.Store(0) })
		answerBroken(w, status, body)
		return
	}
	maps.Copy(w.Header(), resp.Header)
	w.WriteHeader(resp.StatusCode)
	p.passBody(w, resp.Body)
}

func (p *webProxy) passBody(w http.ResponseWriter, body io.Reader) {
	for lines := bufio.NewReader(body); ; {
		w.(http.Flusher).Flush()
		line, err := lines.ReadBytes('\n')
		if bytes.Contains(line, []byte(`"jsonrpc"`)) {
			switch p.dice.roll("cut stream", "lose message") {
			case "cut stream":
				_, _ = w.Write(line[:p.dice.number(len(line))])
				w.(http.Flusher).Flush()
				panic(http.ErrAbortHandler)
			case "lose message":
				line = nil
			}
		}
		_, _ = w.Write(line)
		if err != nil {
			return
		}
	}
}

// answerError gives words of its own each time, as a tool or a gateway would.
func (p *webProxy) answerError(w http.ResponseWriter) {
	statuses := []int{400, 404, 408, 410, 429, 500, 502, 503, 504}
	http.Error(w, fmt.Sprint("trouble ", p.dice.number(1<<30)), statuses[p.dice.number(len(statuses))])
}

func answerBroken(w http.ResponseWriter, status int, request []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, internalError(request))
}
