package transport

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const checkTimeout = 3 * time.Second

// A server that has forgotten a session answers with an error, often a 404. But it
// can give the same answer after it has run the request, so no such answer allows
// a resend. The session is checked with a ping before each request instead.

// enableSessionCheck finds out whether the server answers pings while its session
// is new. Otherwise a failed ping would say nothing about the session.
func (l *link) enableSessionCheck(ctx context.Context) {
	if !l.wire.stateful() {
		return
	}
	pinging, done := context.WithTimeout(l.life, notifyTimeout)
	go func() {
		defer done()
		l.answersPing.Store(pingSucceeded(l.roundTrip(pinging, l.ping()).err))
	}()
	waiting, cancel := either(ctx, pinging)
	defer cancel()
	sleep(waiting, streamOpenTimeout)
}

func pingSucceeded(err error) bool { return err == nil || hasCode(err, jsonrpc.CodeMethodNotFound) }

// checkSession ends the link if the server has forgotten the session, so that the
// next request fails with ErrNotSent. It fails only if the server asks for a pause.
func (l *link) checkSession(ctx context.Context) error {
	if !l.answersPing.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if err := l.request(ctx, l.ping()).err; RetryAfter(err) > 0 {
		return err
	}
	return nil
}

// endIfLost ends the link if a request's error shows that the remote server is gone
// or has forgotten the session. It reports whether the session was forgotten.
//
// Servers word a lost session in many ways, and a tool may use the same words for
// its own errors. So the session counts as lost if a ping fails in the same way.
func (l *link) endIfLost(ctx context.Context, err error) (forgotten bool) {
	if httpFailure(err).unconnected && l.tasks.Load() == 0 {
		l.end(err) // with a task running, the session is worth waiting for
	}
	if l.opts.Launch.URL == "" || !mayMeanLostSession(err, l.wire.stateful()) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	again := l.roundTrip(ctx, l.ping()).err
	// An HTTP failure is compared by its status, and a JSON-RPC error by its text.
	same := !pingSucceeded(again) && status(again) == status(err) && (status(err) != 0 || again.Error() == err.Error())
	if !same {
		return false
	}
	summary := cmp.Or(httpFailure(err).summary, err.Error())
	text := "the server has ended the session (" + summary + ")"
	l.end(&remoteError{text: text, temporary: true, address: l.address})
	return true
}

func mayMeanLostSession(err error, stateful bool) bool {
	if hasCode(err, jsonrpc.CodeMethodNotFound, mcp.CodeHeaderMismatch, mcp.CodeMissingRequiredClientCapabilities) {
		return false
	}
	remote, ok := errors.AsType[*remoteError](err)
	if !ok {
		return stateful && is[*serverError](err)
	}
	switch remote.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return stateful && remote.mentionsSession()
	case http.StatusInternalServerError:
		return stateful
	default:
		return remote.status/100 == 4 && !remote.temporary
	}
}
