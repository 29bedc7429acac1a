package oauth

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
)

// ErrSignInChanged refuses a request, unsent, on a connection that another
// sign-in opened. The server may hold that connection to be the other account's.
var ErrSignInChanged = errors.New("the sign-in has changed since this connection was opened")

// Bound is an Authorizer for one connection, which it ties to the sign-in of
// the connection's first request.
type Bound struct {
	*Authorizer
	signIn atomic.Pointer[string]
}

// Bind returns the Authorizer for a new connection.
func (a *Authorizer) Bind() *Bound { return &Bound{Authorizer: a} }

// Token returns the access token to send, refreshed if it is due, or "". It fails after a new sign-in.
func (b *Bound) Token(ctx context.Context) (string, error) {
	g, err := b.current(ctx)
	if err != nil {
		return "", err
	}
	b.signIn.CompareAndSwap(nil, new(g.signIn()))
	switch {
	case g.AccessToken == "": // the server's refusal says best what it wants
	case b.outlives(g):
		return "", ErrSignInChanged
	case b.opts.OnToken != nil:
		b.opts.OnToken(g.AccessToken)
	}
	return g.AccessToken, nil
}

// Outlived reports whether the connection's sign-in has ended or been replaced.
// A nil Bound has none.
func (b *Bound) Outlived() bool {
	if b == nil {
		return false
	}
	g, err := b.load()
	return err == nil && b.outlives(g)
}

func (b *Bound) outlives(g grant) bool {
	opened := b.signIn.Load()
	// A client's own credentials always stand for the same account.
	return opened != nil && *opened != g.signIn() && !b.unattended()
}

// Account identifies the sign-in that opened the connection. It is empty without one, as for a nil Bound.
func (b *Bound) Account() string {
	if b == nil {
		return ""
	}
	opened := *cmp.Or(b.signIn.Load(), new(""))
	if opened != "" && b.unattended() {
		return "client"
	}
	return opened
}
