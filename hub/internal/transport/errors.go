package transport

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"roo-mcp-sidecar/hub/internal/redact"
)

// ErrNotSent marks a request that the server provably did not run, on a
// session that is Done. It is safe to send it again on a new session.
var ErrNotSent = errors.New("the request was not sent")

var (
	errClosed    = errors.New("the connection to the server was closed")
	errTooLarge  = fmt.Errorf("the server's message is over the limit of %d MiB; ask it for less", maxMessage>>20)
	errTooDeep   = fmt.Errorf("the server's message is nested more than %d levels deep", maxNesting)
	errMalformed = errors.New("the server's answer is not valid JSON-RPC")
)

// A remoteError is a failure of HTTP or of what lies below it, with advice.
type remoteError struct {
	text    string
	summary string // the status and what the server said, without advice
	address string // where the request went, masked
	cause   error
	status  int // 0 if there was no response

	unconnected bool // no connection was made, so nothing was sent
	heldBack    bool // we did not try to send it
	temporary   bool // it may go away by itself
	retryAfter  time.Duration
}

func (e *remoteError) Error() string { return e.text + " (address: " + e.address + ")" }
func (e *remoteError) Unwrap() error { return e.cause }

func (e *remoteError) mentionsSession() bool {
	return strings.Contains(strings.ToLower(e.summary), "session")
}

// httpFailure returns the remoteError behind err, or an empty one.
func httpFailure(err error) *remoteError {
	remote, _ := errors.AsType[*remoteError](err)
	return cmp.Or(remote, &remoteError{})
}

// status returns the HTTP status behind err, or 0.
func status(err error) int { return httpFailure(err).status }

// unauthorized reports whether the server wants other credentials.
func unauthorized(err error) bool {
	return status(err) == http.StatusUnauthorized || status(err) == http.StatusForbidden
}

// unavailable reports whether it is no use asking the server in another way.
func unavailable(err error) bool { return httpFailure(err).unconnected || RetryAfter(err) > 0 }

// refused reports whether the server objected to the request itself.
func refused(err error) bool {
	code := status(err)
	return is[*serverError](err) && code == 0 || code == http.StatusBadRequest || code == http.StatusNotFound
}

// Unreachable reports whether err is trouble with a remote server that may
// pass by itself, and so is worth retrying without end.
func Unreachable(err error) bool { return httpFailure(err).temporary }

// A sentError ends a call that has reached the server. Its cause may be the
// failure of another request, such as a poll, which says nothing of the call.
type sentError struct{ error }

func (e sentError) Unwrap() error { return e.error }

// MayHaveRun reports whether a request that ended in err left its outcome unknown.
func MayHaveRun(err error) bool {
	if is[sentError](err) {
		return true
	}
	remote, ok := errors.AsType[*remoteError](err)
	if !ok {
		return !is[*serverError](err) && !errors.Is(err, ErrNotSent)
	}
	switch remote.status {
	case 0:
		return !remote.unconnected && !remote.heldBack
	case http.StatusBadRequest, http.StatusNotFound, http.StatusGone, http.StatusRequestTimeout:
		return remote.cause == nil // a JSON-RPC error is the server's own account of the request
	default:
		return remote.status >= 500
	}
}

// RetryAfter returns how long the server asked to be left alone, or 0.
func RetryAfter(err error) time.Duration { return httpFailure(err).retryAfter }

// A serverError is a JSON-RPC error that the server sent.
type serverError struct {
	wire jsonrpc.Error
	text string
}

func (e *serverError) Error() string { return e.text }
func (e *serverError) Unwrap() error { return &e.wire }

// newServerError reads the error member of a response, whatever its shape.
func newServerError(raw json.RawMessage, secrets []string) *serverError {
	const limit = 16 << 10
	e := &serverError{}
	if json.Unmarshal(raw, &e.wire) != nil || e.wire.Message == "" {
		e.wire.Message = string(raw)
	}
	e.text = fmt.Sprintf("MCP error %d: %s", e.wire.Code, clip(e.wire.Message, limit, secrets))
	if present(e.wire.Data) {
		e.text += " " + clip(string(e.wire.Data), maxLogLine, secrets)
	}
	return e
}

// hasCode reports whether the server answered with one of the JSON-RPC codes.
func hasCode(err error, codes ...int64) bool {
	server, ok := errors.AsType[*serverError](err)
	return ok && slices.Contains(codes, server.wire.Code)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

const maxLogLine = 2000

var terminalCodes = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f\x{feff}]`)

// logLine makes a server's output fit to show: short, and without colours.
func logLine(output []byte, secrets []string) string {
	output = output[:min(len(output), maxStderrLine)]
	text := strings.TrimRight(string(terminalCodes.ReplaceAll(output, nil)), " \t\n")
	return clip(text, maxLogLine, secrets)
}

// clip shortens text. It masks first, since half a secret can no longer be
// recognised by whoever masks the result.
func clip(text string, limit int, secrets []string) string {
	if len(text) > limit {
		text = redact.NewMasker(secrets).Mask(text)
	}
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "\ufffd")
}
