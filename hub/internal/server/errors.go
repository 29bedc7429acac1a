package server

import (
	"errors"
	"time"

	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/transport"
)

// An Error ends a request or a session. Its message holds no secret, and it can
// be sent to another process.
type Error struct {
	Message    string
	Kind       ErrorKind     `json:",omitempty"`
	RetryAfter time.Duration `json:",omitempty"` // how long the server asked to be left alone
}

// ErrorKind says what may be done about an error. The zero value is any other failure.
type ErrorKind int

// The kinds of error.
const (
	Outdated     ErrorKind = iota + 1 // the request never left this program
	NotRun                            // the server provably did not run the request
	SignInNeeded                      // nothing but a sign-in will help
	Unreachable                       // it may pass by itself
	Stopped                           // the session was ended on purpose
	Restarted                         // the same, and the next one should start at once
)

// The errors that have no details.
var (
	ErrOutdated  = &Error{Message: "the server or its rules changed before the request was sent", Kind: Outdated}
	ErrStopped   = &Error{Message: "the server was stopped", Kind: Stopped}
	ErrRestarted = &Error{Message: "the server was restarted", Kind: Restarted}

	errStartTimeout = errors.New("the server was not ready in time")
)

func (e *Error) Error() string { return e.Message }

// KindOf returns the kind of an [Error], and zero for any other.
func KindOf(err error) ErrorKind {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Kind
	}
	return 0
}

// describe classifies and masks an error.
func (s *Session) describe(err error) *Error {
	e := &Error{Message: err.Error(), RetryAfter: transport.RetryAfter(err)}
	switch {
	case errors.Is(err, oauth.ErrSignInChanged):
		e.Kind = Restarted
	case errors.Is(err, oauth.ErrSignInNeeded):
		e.Kind, e.Message = SignInNeeded, "The server asks you to sign in."
		if known, ok := errors.AsType[*oauth.SignInError](err); ok {
			e.Message = "The server asks you to sign in, since " + known.Reason + "."
		}
		if len(s.spec.Launch.Headers) > 0 {
			e.Message += ` If it takes a key instead, check "headers" (` + err.Error() + ")."
		}
	case s.spec.remote() && (transport.Unreachable(err) || errors.Is(err, errStartTimeout)):
		e.Kind = Unreachable
	}
	e.Message = s.masker.Mask(e.Message)
	return e
}
