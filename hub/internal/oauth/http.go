package oauth

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

const (
	requestTimeout = 30 * time.Second
	maxRedirects   = 10
)

var errRedirect = errors.New("refusing a redirect")

// issuerClient keeps the entry's proxy and certificates.
func issuerClient(o Options) *http.Client {
	next := cmp.Or(cmp.Or(o.HTTP, http.DefaultClient).Transport, http.DefaultTransport)
	transport := headerTransport{next: next, headers: o.Headers}
	if server, err := url.Parse(o.URL); err == nil {
		transport.origin = origin(server)
	}
	return &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: checkRedirect}
}

// headerTransport adds the entry's headers to requests for the server's own origin.
// It sees each step of a redirect, so they follow none elsewhere.
type headerTransport struct {
	next    http.RoundTripper
	origin  string
	headers map[string]string
}

func (t headerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if origin(req.URL) == t.origin {
		req = req.Clone(req.Context())
		for name, value := range t.headers {
			// A token endpoint would take Authorization for the client's credentials.
			misread := req.Method == http.MethodPost && strings.EqualFold(name, "Authorization")
			if req.Header.Get(name) == "" && !misread {
				req.Header.Set(name, value)
			}
		}
		req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	}
	return t.next.RoundTrip(req)
}

// checkRedirect lets public metadata move to another HTTPS origin, but never a
// POST, which carries a code, a token or a client secret.
func checkRedirect(req *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case len(via) >= maxRedirects:
		return fmt.Errorf("%w after %d others", errRedirect, maxRedirects)
	case origin(req.URL) == origin(first.URL), first.Method == http.MethodGet && req.URL.Scheme == "https":
		return nil
	}
	return fmt.Errorf("%w to another origin, %s", errRedirect, origin(req.URL))
}

func origin(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// isSecure accepts https, and http that stays on this machine.
func isSecure(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}
