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

func (r *remote) errorf(format string, args ...any) *remoteError {
	return &remoteError{text: fmt.Sprintf(format, args...), address: r.address}
}

// temporaryErrorf is for trouble that may pass by itself.
func (r *remote) temporaryErrorf(format string, args ...any) *remoteError {
	return &remoteError{text: fmt.Sprintf(format, args...), address: r.address, temporary: true}
}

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
	code := e.status
	// Some gateways refuse a client without a certificate only after the TLS handshake.
	lacksCertificate := r.certificateRequested.Load() && r.launch.ClientCertFile == "" && e.cause == nil
	switch {
	case e.retryAfter > 0:
		return fmt.Sprintf("try again in %v", e.retryAfter.Round(time.Second))
	case e.temporary:
		return "it may work again later"
	case code/100 == 3:
		target, err := resp.Location()
		if err != nil || target.String() == resp.Request.URL.String() {
			return `check "url"`
		}
		shown := maskAddress(target.String(), r.launch.Secrets)
		return fmt.Sprintf(`the redirect to %s was not followed; if you trust that address, put it in "url"`, shown)
	case lacksCertificate && (code == http.StatusBadRequest || code == http.StatusForbidden):
		return r.certificateAdvice()
	case unauthorized(e):
		return `check the credentials in "headers", or sign in`
	case code == http.StatusProxyAuthRequired:
		return "put the proxy's user name and password in its URL"
	case code == http.StatusRequestEntityTooLarge:
		return "send smaller arguments"
	case e.cause != nil && r.launch.Type != config.SSE:
		return "" // it speaks MCP and has said what is wrong
	case code == http.StatusBadRequest, code == http.StatusNotFound,
		code == http.StatusMethodNotAllowed, code == http.StatusNotAcceptable:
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
	const text = `the server answered HTTP %d with content of type %.100q, which is not an MCP reply`
	return r.errorf(text+`; check "url" and "type"`, resp.StatusCode, mediaType(resp))
}

// dropped describes a connection that ended before the reply.
func (r *remote) dropped(cause error) *remoteError {
	e := r.temporaryErrorf("the connection was lost before the server answered, and the request was not repeated")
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
	e := r.errorf("cannot connect to %s: %v; %s", r.url.Host, withoutDial(err), advice)
	e.cause, e.temporary, e.unconnected = err, temporary, !connected
	return e
}

// withoutURL drops what net/http adds to an error, since a URL may hold a key.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// withoutDial turns "dial tcp ADDRESS: connect: connection refused" into "connection refused".
func withoutDial(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return cmp.Or(errors.Unwrap(op.Err), op.Err)
	}
	return err
}

func (r *remote) certificateAdvice() string {
	if r.launch.ClientCertFile != "" {
		return `the server did not accept the client certificate in "clientCertFile"; ` +
			"check who issued it, and when it expires"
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
