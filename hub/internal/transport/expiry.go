package transport

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/hub/internal/config"
)

const checkTimeout = 3 * time.Second

// diagnose ends the session if a request's failure shows that the remote
// server is gone or has forgotten us. It reports whether the failure is
// thereby known to be a refusal, rather than something that the request did.
//
// Servers word a lost session in many ways, and a tool may use the same words
// for its own trouble, even the specified 404. So the words are not read: a
// request that cannot be at fault is sent, and the session is lost if that
// fails in the same way.
func (s *Session) diagnose(ctx context.Context, err error) (refusal bool) {
	remote, _ := errors.AsType[*remoteError](err)
	code := status(err)
	stateful := s.conn.SessionID() != "" || s.opts.Launch.Type == config.SSE
	summary := err.Error()
	if remote != nil {
		summary = remote.summary
	}
	switch {
	case remote != nil && remote.unconnected:
		s.endLife(err)
		return true
	case !suspicious(err, stateful) || !s.failsAlike(ctx, err) && !s.lostWith(summary):
		return false
	}
	s.endLife(&remoteError{text: "the server has ended the session (" + summary + ")", summary: summary, passing: true})
	return code < http.StatusInternalServerError
}

// lostWith reports whether another request has just shown that this answer
// means a lost session, after which no check can be sent.
func (s *Session) lostWith(summary string) bool {
	lost, ok := errors.AsType[*remoteError](s.Err())
	return ok && lost.summary == summary
}

// suspicious reports whether err could be how a server says "who are you?".
func suspicious(err error, stateful bool) bool {
	if hasCode(err, jsonrpc.CodeMethodNotFound, mcp.CodeHeaderMismatch, mcp.CodeMissingRequiredClientCapabilities) {
		return false
	}
	remote, ok := errors.AsType[*remoteError](err)
	if !ok {
		return stateful && is[*serverError](err)
	}
	switch remote.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return stateful && blamesSession(remote)
	case http.StatusInternalServerError:
		return stateful
	default:
		return remote.status/100 == 4 && !remote.passing
	}
}

func (s *Session) failsAlike(ctx context.Context, err error) bool {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	check := &exchange{method: "ping"}
	if s.modern() {
		check.method = methodDiscover
	}
	second := s.ask(ctx, check, params{}).err
	switch {
	case second == nil || hasCode(second, jsonrpc.CodeMethodNotFound):
		return false
	case status(err) != 0:
		return status(second) == status(err)
	default:
		return second.Error() == err.Error()
	}
}
