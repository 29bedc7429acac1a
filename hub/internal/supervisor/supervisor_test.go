package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/share"
)

// A fakeSession stands for a server's process. A call to it lasts until the session ends, or for a minute.
type fakeSession struct {
	mu      sync.Mutex
	status  server.Status
	changed chan struct{}
	closed  chan struct{}
}

func (f *fakeSession) Status() (server.Status, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.status, f.changed
}

func (f *fakeSession) crash() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.status.Err = &server.Error{Message: "it crashed"}
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *fakeSession) Do(context.Context, server.Request) (json.RawMessage, error) {
	select {
	case <-f.closed:
		return nil, errors.New("it was stopped")
	case <-time.After(time.Minute):
		return []byte(`{}`), nil
	}
}

func (f *fakeSession) SetOptions(share.Options) {}

func (f *fakeSession) Close(share.Release) {
	time.Sleep(time.Millisecond) // a process takes a while to end
	close(f.closed)
}

type bench struct {
	*Set
	t *testing.T

	mu       sync.Mutex
	sessions []*fakeSession
	broken   bool // no start succeeds
}

// supervise runs a test in fake time, on one entry named "s" that has the given further keys.
func supervise(t *testing.T, keys string, test func(*bench)) {
	t.Setenv("ROO_MCP_KEYCHAIN", "off")
	synctest.Test(t, func(t *testing.T) {
		set, err := newSet(Options{StateDir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		b := &bench{Set: set, t: t}
		set.connect = b.connect
		b.write(keys)
		set.load()
		defer set.Close()
		test(b)
	})
}

func (b *bench) connect(context.Context, connectRequest) (connection, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, earlier := range b.sessions {
		select {
		case <-earlier.closed:
		default:
			b.t.Error("a session was started before the one before it was gone")
		}
	}
	f := &fakeSession{changed: make(chan struct{}), closed: make(chan struct{})}
	f.status = server.Status{Connected: true, Lists: &catalog.Lists{Tools: []json.RawMessage{[]byte(`{"name":"t"}`)}}}
	if b.broken {
		f.status = server.Status{Err: &server.Error{Message: "it did not start"}}
	}
	b.sessions = append(b.sessions, f)
	return f, nil
}

func (b *bench) write(keys string) {
	content := `{"mcpServers": {"s": {"command": "x"` + keys + `}}}`
	if err := os.WriteFile(b.GlobalConfigPath, []byte(content), 0o600); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) edit(keys string) {
	b.write(keys)
	b.Workspace.Reload()
}

func (b *bench) latest() *fakeSession {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.sessions[len(b.sessions)-1]
}

// expect lets time pass, and checks the state and the number of starts.
func (b *bench) expect(after time.Duration, state api.State, starts int) *Server {
	b.t.Helper()
	time.Sleep(after)
	synctest.Wait()
	v := b.Snapshot().Named("s")
	b.mu.Lock()
	defer b.mu.Unlock()
	if v.State != state || len(b.sessions) != starts {
		b.t.Fatalf("it is %s after %d starts, want %s after %d: %s", v.State, len(b.sessions), state, starts, v.Problem)
	}
	return v
}

func (b *bench) call() <-chan error {
	done := make(chan error, 1)
	go func() {
		lease := b.Lease("s")
		defer lease.Release()
		v, err := lease.Await(b.t.Context())
		if err == nil {
			_, err = v.Do(b.t.Context(), server.Request{})
		}
		done <- err
	}()
	return done
}

func TestCrashesBackOffAndThenStop(t *testing.T) {
	supervise(t, "", func(b *bench) {
		b.expect(0, api.StateConnected, 1)
		for n := 1; n < maxCrashes; n++ {
			delay := firstBackoff << (n - 1)
			b.latest().crash()
			if v := b.expect(delay*3/4-1, api.StateRetrying, n); len(v.Tools) != 1 {
				t.Error("its tools were withdrawn during a restart")
			}
			b.expect(delay/2+1, api.StateConnected, n+1)
		}
		b.latest().crash()
		b.expect(time.Hour, api.StateFailed, maxCrashes)
		if err := <-b.call(); err != nil {
			t.Errorf("a call did not start it again: %v", err)
		}
	})
}

func TestAServerThatLastsIsNotInACrashLoop(t *testing.T) {
	supervise(t, "", func(b *bench) {
		for n := 1; n < 3*maxCrashes; n++ {
			b.expect(2*stableAfter, api.StateConnected, n)
			b.latest().crash()
		}
	})
}

func TestAFailedStartIsRetriedOnlyForACall(t *testing.T) {
	supervise(t, `, "disabled": true`, func(b *bench) {
		b.broken = true
		b.edit("")
		b.expect(time.Hour, api.StateFailed, 1)
		if err := <-b.call(); !strings.Contains(fmt.Sprint(err), "it did not start") {
			t.Errorf("the call ended with %v", err)
		}
		b.expect(time.Hour, api.StateFailed, 2)
	})
}

func TestAnIdleServerStopsButNotDuringACall(t *testing.T) {
	supervise(t, `, "idleTimeout": 10`, func(b *bench) {
		done := b.call()
		b.expect(59*time.Second, api.StateConnected, 1)
		if err := <-done; err != nil {
			t.Error(err)
		}
		b.expect(9*time.Second, api.StateConnected, 1)
		b.expect(2*time.Second, api.StateIdle, 1)
		b.expect(time.Hour, api.StateIdle, 1)
		<-b.call()
		b.expect(0, api.StateConnected, 2)
	})
}

func TestALazyServerWithACachedListWaitsForACall(t *testing.T) {
	supervise(t, `, "lazy": true`, func(b *bench) {
		b.expect(0, api.StateConnected, 1)
		b.edit(`, "disabled": true`)
		b.edit(`, "lazy": true`)
		if v := b.expect(time.Hour, api.StateIdle, 1); !v.Cached || len(v.Tools) != 1 {
			t.Error("its cached tools are not listed")
		}
		<-b.call()
		b.expect(0, api.StateConnected, 2)
	})
}

func TestOnlyAnEditOfTheLaunchEndsACall(t *testing.T) {
	supervise(t, "", func(b *bench) {
		done := b.call()
		before := b.expect(time.Second, api.StateConnected, 1)
		b.edit(`, "timeout": 5, "alwaysAllow": ["t"]`)
		if err := <-done; err != nil || !b.expect(0, api.StateConnected, 1).Tools[0].AlwaysAllow {
			t.Errorf("an edit that needs no restart did not apply, or ended the call: %v", err)
		}

		done = b.call()
		synctest.Wait()
		b.edit(`, "args": ["other"]`)
		if err := <-done; err == nil || b.Lease("s").MayResend(err) {
			t.Errorf("a call that was sent ended with %v, and would be sent again", err)
		}
		b.expect(time.Second, api.StateConnected, 2)
		if _, err := before.Do(b.t.Context(), server.Request{}); !b.Lease("s").MayResend(err) {
			t.Errorf("a request that was prepared for the old session ended with %v", err)
		}
	})
}
