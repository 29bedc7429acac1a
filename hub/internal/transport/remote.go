package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"roo-mcp-sidecar/hub/internal/config"
)

// An Authorizer supplies the bearer tokens for one remote server.
type Authorizer interface {
	// Token returns the current token, refreshed if need be, or "" for none.
	Token(ctx context.Context) (string, error)
	// Rejected is told of a 401 or 403. It returns nil if a new token is ready
	// and the request should be sent again; otherwise the request fails with
	// an error that wraps the one returned.
	Rejected(ctx context.Context, usedToken string, resp *http.Response) error
	// Exhausted returns the error for a server that refuses every new token.
	Exhausted() error
}

const (
	sessionHeader = "Mcp-Session-Id"
	methodHeader  = "Mcp-Method"
	eventStream   = "text/event-stream"

	maxErrorBody = 64 << 10
	maxAuthTries = 3
	// shortPause is the longest Retry-After that a request sits out. During a
	// longer one it fails at once.
	shortPause = 10 * time.Second
)

// A remote sends HTTP requests to one server's origin, and to no other.
type remote struct {
	url     *url.URL
	address string // url, masked
	client  http.Client
	launch  config.Launch
	auth    Authorizer
	version string

	retryAt              atomic.Pointer[time.Time] // from the last Retry-After
	lastToken            atomic.Pointer[string]    // of the last request that was accepted
	answered             atomic.Bool               // some request has had a response
	certificateRequested atomic.Bool               // set by NewHTTPClient's TLS handshake
}

func newRemote(l *link) (*remote, error) {
	opts := l.opts
	target, err := url.Parse(opts.Launch.URL)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New(`"url" must be an address that begins with http:// or https://`)
	}
	r := &remote{url: target, address: l.address, launch: opts.Launch, auth: opts.Auth, version: opts.Version}
	for name, value := range opts.Launch.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("the header %q has a character that HTTP does not allow, such as a line break", name)
		}
		if strings.EqualFold(name, "Authorization") && opts.Launch.OAuth == nil {
			r.auth = nil // the user has chosen how to sign in
		}
	}
	r.client = *cmp.Or(opts.HTTP, http.DefaultClient)
	r.client.CheckRedirect = r.checkRedirect
	return r, nil
}

func (r *remote) sameOrigin(other *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return r.url.Scheme == other.Scheme && strings.EqualFold(r.url.Hostname(), other.Hostname()) &&
		port(r.url) == port(other)
}

func (r *remote) checkRedirect(next *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if !r.sameOrigin(next.URL) || next.Method != via[0].Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// An httpRequest is a request without the entry's headers and token.
type httpRequest struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
}

// do sends a request with the entry's headers and token. Any outcome but a
// 2xx response is a *remoteError.
func (r *remote) do(ctx context.Context, req httpRequest) (*http.Response, error) {
	if err := r.awaitRetryAfter(ctx); err != nil {
		return nil, err
	}
	for try := 1; ; try++ {
		token, err := r.token(ctx)
		if err != nil {
			return nil, err
		}
		resp, err := r.doOnce(ctx, req, token)
		if err != nil {
			return nil, err
		}
		if resp.StatusCode/100 == 2 {
			r.lastToken.Store(&token)
			return resp, nil
		}
		failure := r.statusError(resp)
		if failure.retryAfter > 0 {
			r.retryAt.Store(new(time.Now().Add(failure.retryAfter)))
		}
		if r.auth == nil || !wantsCredentials(resp, failure) {
			return nil, failure
		}
		if try < maxAuthTries {
			err = r.auth.Rejected(ctx, token, resp)
		} else {
			err = r.auth.Exhausted()
		}
		if err != nil {
			failure.text, failure.cause = fmt.Sprintf("%v (%s)", err, failure.summary), err
			failure.temporary = isTemporary(err)
			return nil, failure
		}
	}
}

// wantsCredentials tells a challenge from the 401 that some servers give for
// a session that they have forgotten.
func wantsCredentials(resp *http.Response, failure *remoteError) bool {
	aboutSession := resp.Request.Header.Get(sessionHeader) != "" && failure.mentionsSession()
	return unauthorized(failure) && (resp.Header.Get("WWW-Authenticate") != "" || !aboutSession)
}

// isTemporary reports whether an Authorizer expects its error to pass.
func isTemporary(err error) bool {
	var trouble interface{ Temporary() bool }
	return errors.As(err, &trouble) && trouble.Temporary()
}

func (r *remote) token(ctx context.Context) (string, error) {
	if r.auth == nil {
		return "", nil
	}
	token, err := r.auth.Token(ctx)
	if err != nil {
		failure := r.errorf("%v", err)
		failure.cause, failure.temporary, failure.heldBack = err, isTemporary(err), true
		return "", failure
	}
	return token, nil
}

func (r *remote) awaitRetryAfter(ctx context.Context) error {
	until := r.retryAt.Load()
	if until == nil {
		return nil
	}
	left := time.Until(*until)
	if left <= 0 || left <= shortPause && sleep(ctx, left) {
		return nil
	}
	pause := r.temporaryErrorf("the server asked for a pause; try again in %v", left.Round(time.Second))
	pause.retryAfter, pause.heldBack = left, true
	return pause
}

func (r *remote) doOnce(ctx context.Context, out httpRequest, token string) (*http.Response, error) {
	ctx = context.WithValue(ctx, certificateRequestedKey{}, &r.certificateRequested)
	req, err := http.NewRequestWithContext(ctx, out.method, out.url.String(), bytes.NewReader(out.body))
	if err != nil {
		return nil, r.networkError(err, false)
	}
	req.Header.Set("User-Agent", strings.TrimSuffix(clientName+"/"+r.version, "/"))
	for name, value := range r.launch.Headers {
		req.Header.Set(name, value)
	}
	maps.Copy(req.Header, out.header)
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, connected, err := sendOnce(&r.client, req)
	if err != nil {
		return nil, r.networkError(err, connected)
	}
	r.answered.Store(true)
	return resp, nil
}

// post sends one message, and keeps track of whether it has left.
func (r *remote) post(ctx context.Context, target *url.URL, header http.Header, e *exchange) (*http.Response, error) {
	if !e.claim() {
		return nil, errClosed
	}
	resp, err := r.do(ctx, httpRequest{http.MethodPost, target, header, e.frame})
	if httpFailure(err).unconnected {
		e.unclaim()
	}
	return resp, err
}

// openEvents opens an event stream with GET.
func (r *remote) openEvents(ctx context.Context, header http.Header) (io.ReadCloser, error) {
	header.Set("Accept", eventStream)
	resp, err := r.do(ctx, httpRequest{http.MethodGet, r.url, header, nil})
	if err != nil {
		return nil, err
	}
	if mediaType(resp) != eventStream {
		resp.Body.Close()
		return nil, r.notMCP(resp)
	}
	return resp.Body, nil
}

func mediaType(resp *http.Response) string {
	name, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return name
}

// discard reads a little of a body, so that its connection can be used again.
func discard(resp *http.Response) {
	if resp.ContentLength >= 0 || mediaType(resp) != eventStream {
		_, _ = io.CopyN(io.Discard, resp.Body, maxErrorBody)
	}
	resp.Body.Close()
}
