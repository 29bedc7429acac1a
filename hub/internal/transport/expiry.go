package transport

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const checkTimeout = 3 * time.Second

// diagnose ends the link if a request's failure shows that the remote server is
// gone or has forgotten us. It reports whether that failure is also proof that
// the request was refused, rather than the outcome of running it.
//
// Servers word a lost session in many ways, and a tool may use the same words
// for its own trouble, even the specified 404. So a ping is sent, which cannot
// be at fault, and the session is lost if that fails in the same way.
func (l *link) diagnose(ctx context.Context, err error) (refusal bool) {
	first, overHTTP := errors.AsType[*remoteError](err)
	if overHTTP && first.unconnected && l.tasks.Load() == 0 {
		l.end(err) // with a task running, the session is worth waiting for
	}
	if l.opts.Launch.URL == "" || !suspicious(err, l.wire.stateful()) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	again := l.roundTrip(ctx, l.ping()).err
	if again == nil || hasCode(again, jsonrpc.CodeMethodNotFound) || status(again) != status(err) || !overHTTP && again.Error() != err.Error() {
		return false
	}
	summary := err.Error()
	if second, ok := errors.AsType[*remoteError](again); ok && overHTTP {
		// A call can break its own session, so the ping alone proves nothing. It takes
		// a 4xx which itself says that the request had no session to run in.
		summary = first.summary
		refusal = deniesSession(first) && deniesSession(second) && (first.summary == second.summary || blamesSession(first) && blamesSession(second))
	}
	l.end(&remoteError{text: "the server has ended the session (" + summary + ")", passing: true, address: addressOf(l.opts.Launch)})
	return refusal
}

var noSession = regexp.MustCompile(`(?i)\b(?:no|not|missing|unknown|invalid|expired|bad|unsupported)\b.{0,30}(?:session|initiali[sz]ed|protocol.version)` +
	`|session.{0,60}\b(?:not|no longer|missing|unknown|invalid|expired|terminated|required)\b`)

// deniesSession reports whether a server turned a request away at its door. An MCP
// error may come from a tool, so it has to say so.
func deniesSession(e *remoteError) bool {
	if e.status/100 != 4 || hasCode(e, jsonrpc.CodeInternalError) {
		return false
	}
	atTheDoor := e.status == http.StatusBadRequest || e.status == http.StatusNotFound || e.status == http.StatusGone
	return atTheDoor && e.cause == nil || noSession.MatchString(e.summary)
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
