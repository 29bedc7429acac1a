package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

const (
	requestLimit = 30 * time.Second
	maxRedirects = 10
)

// issuerClient keeps the proxy and certificates of base.
func issuerClient(base *http.Client) *http.Client {
	c := &http.Client{Timeout: requestLimit, CheckRedirect: checkRedirect}
	if base != nil {
		c.Transport = base.Transport
	}
	return c
}

// checkRedirect lets public metadata move to another HTTPS origin, but never a
// POST, which carries a code, a token or a client secret.
func checkRedirect(req *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case len(via) >= maxRedirects:
		return errors.New("too many redirects")
	case origin(req.URL) == origin(first.URL), first.Method == http.MethodGet && req.URL.Scheme == "https":
		return nil
	}
	return fmt.Errorf("refusing a redirect to another origin, %s", origin(req.URL))
}

func (a *Authorizer) withClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, a.http)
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
