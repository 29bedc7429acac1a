package transport

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/redact"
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

func (r *remote) failure(temporary bool, format string, args ...any) *remoteError {
	return &remoteError{text: fmt.Sprintf(format, args...), temporary: temporary, address: addressOf(r.launch)}
}

func addressOf(l config.Launch) string { return maskAddress(l.URL, l.Secrets) }

// longSegment may be a key, which some servers take in the path.
var longSegment = regexp.MustCompile(`[^/]{20,}`)

// maskAddress shows a URL without its user, query and keys.
func maskAddress(address string, secrets []string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return ""
	}
	masker := redact.NewMasker(secrets)
	return masker.Mask(u.Scheme + "://" + u.Host + longSegment.ReplaceAllString(masker.Mask(u.EscapedPath()), "***"))
}

// unavailable reports whether it is no use asking the server in another way.
func unavailable(err error) bool { return httpFailure(err).unconnected || RetryAfter(err) > 0 }

// status returns the HTTP status behind err, or 0.
func status(err error) int { return httpFailure(err).status }

// httpFailure returns the remoteError behind err, or an empty one.
func httpFailure(err error) *remoteError {
	remote, _ := errors.AsType[*remoteError](err)
	return cmp.Or(remote, &remoteError{})
}

// wantsCredentials tells a challenge from the 401 that some servers give for
// a session that they have forgotten.
func (e *remoteError) wantsCredentials(resp *http.Response) bool {
	if e.status != http.StatusUnauthorized && e.status != http.StatusForbidden {
		return false
	}
	return resp.Header.Get("WWW-Authenticate") != "" || resp.Request.Header.Get(sessionHeader) == "" ||
		!mentionsSession(e)
}

func mentionsSession(e *remoteError) bool {
	return strings.Contains(strings.ToLower(e.summary), "session")
}

// statusError describes a response that is not 2xx. It leaves the start of the
// body in resp for another reader.
func (r *remote) statusError(resp *http.Response) *remoteError {
	var body []byte
	if mediaType(resp) != eventStream {
		body, _ = io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // whatever arrived will do
	}
	resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))

	code := resp.StatusCode
	e := &remoteError{
		status:    code,
		address:   maskAddress(resp.Request.URL.String(), r.launch.Secrets),
		summary:   strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code))),
		temporary: code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout,
	}
	if m := splitMessages(body); len(m) == 1 && present(m[0].failure) {
		e.cause = newServerError(m[0].failure, r.launch.Secrets)
		e.summary += ": " + e.cause.Error()
	} else if said := logLine(body, r.launch.Secrets); said != "" && mediaType(resp) != "text/html" {
		e.summary += ": " + clip(strings.Join(strings.Fields(said), " "), 300, r.launch.Secrets)
	}
	if code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable {
		e.retryAfter = retryAfter(resp.Header.Get("Retry-After"))
	}
	e.text = "the server answered " + e.summary
	if advice := r.statusAdvice(resp, e); advice != "" {
		e.text += "; " + advice
	}
	return e
}

func (r *remote) statusAdvice(resp *http.Response, e *remoteError) string {
	switch code := e.status; {
	case e.retryAfter > 0:
		return fmt.Sprintf("try again in %v", e.retryAfter.Round(time.Second))
	case e.temporary:
		return "it may work again later"
	case code/100 == 3:
		target, err := resp.Location()
		if err != nil || target.String() == resp.Request.URL.String() {
			return `check "url"`
		}
		return fmt.Sprintf(
			`the redirect to %s was not followed; if you trust that address, put it in "url"`,
			maskAddress(target.String(), r.launch.Secrets),
		)
	case r.certificateRequested.Load() && r.launch.ClientCertFile == "" && e.cause == nil && (code == http.StatusBadRequest || code == http.StatusForbidden):
		return r.certificateAdvice() // a front door that turns us away only after the handshake
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return `check the credentials in "headers", or sign in`
	case code == http.StatusProxyAuthRequired:
		return "put the proxy's user name and password in its URL"
	case code == http.StatusRequestEntityTooLarge:
		return "send smaller arguments"
	case e.cause != nil && r.launch.Type != config.SSE:
		return "" // it speaks MCP and has said what is wrong
	case code == http.StatusBadRequest || code == http.StatusNotFound || code == http.StatusMethodNotAllowed || code == http.StatusNotAcceptable:
		return r.checkAddress()
	default:
		return ""
	}
}

func (r *remote) checkAddress() string {
	other := config.SSE
	if r.launch.Type == config.SSE {
		other = config.StreamableHTTP
	}
	return fmt.Sprintf(`check "url", and whether "type" should be %q`, other)
}

func retryAfter(header string) time.Duration {
	const longest = 24 * time.Hour
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longest)
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(date), 0), longest)
	}
	return 0
}

// notMCP describes a 2xx response of the wrong kind, such as a login page.
func (r *remote) notMCP(resp *http.Response) *remoteError {
	return r.failure(
		false,
		`the server answered HTTP %d with content of type %.100q, which is not an MCP reply; check "url" and "type"`,
		resp.StatusCode,
		mediaType(resp),
	)
}

// dropped describes a connection that ended before the reply.
func (r *remote) dropped(cause error) *remoteError {
	e := r.failure(true, "the connection was lost before the server answered, and the request was not repeated")
	if remote, ok := errors.AsType[*remoteError](cause); ok {
		e.text += " (" + remote.text + ")"
	} else if cause != nil && !errors.Is(cause, io.EOF) {
		e.text += " (" + cause.Error() + ")"
	}
	return e
}

// networkError describes a request that got no response.
func (r *remote) networkError(err error, connected bool) *remoteError {
	err = withoutURL(err)
	advice, temporary := connectAdvice(err)
	if r.certificateRequested.Load() && !r.answered.Load() && temporary {
		// Since TLS 1.3 a refusal comes after the handshake, and may look like any lost connection.
		advice, temporary = r.certificateAdvice(), false
	} else if connected {
		return r.dropped(err)
	}
	e := r.failure(temporary, "cannot connect to %s: %v; %s", r.url.Host, withoutDial(err), advice)
	e.cause, e.unconnected = err, !connected
	return e
}

// withoutURL drops what net/http adds to an error, since a URL may hold a key.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// withoutDial turns "dial tcp ADDRESS: connect: connection refused" into its last words.
func withoutDial(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return cmp.Or(errors.Unwrap(op.Err), op.Err)
	}
	return err
}

func (r *remote) certificateAdvice() string {
	if r.launch.ClientCertFile != "" {
		return `the server did not accept the client certificate in "clientCertFile"; check who issued it, and when it expires`
	}
	return `the server asks for a client certificate; name its PEM files in "clientCertFile" and "clientKeyFile"`
}

func connectAdvice(err error) (advice string, temporary bool) {
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case op != nil && op.Op == "proxyconnect":
		return "check the proxy (http.proxy, HTTPS_PROXY), or list this host in http.noProxy or NO_PROXY", true
	case is[x509.HostnameError](err):
		return `the certificate is for another name, so check the host in "url"`, false
	case is[x509.CertificateInvalidError](err):
		return "the server needs a valid certificate, unless this computer's clock is wrong", false
	case is[*tls.CertificateVerificationError](err):
		return `if a private authority signed the certificate, name that authority's PEM file in "caFile"`, false
	case errors.Is(err, http.ErrSchemeMismatch) || is[tls.RecordHeaderError](err):
		return `the server does not speak TLS there, so try http:// in "url"`, false
	case is[*net.DNSError](err):
		return `check the host in "url" and the network`, true
	default:
		return `check that the server is running, and "url"`, true
	}
}

// temporary reports whether an Authorizer expects its error to pass.
func isTemporary(err error) bool {
	var trouble interface{ Temporary() bool }
	return errors.As(err, &trouble) && trouble.Temporary()
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
