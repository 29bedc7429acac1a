package transport

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"golang.org/x/net/http/httpproxy"

	"roo-mcp-sidecar/hub/internal/config"
)

// NewHTTPClient returns the client for a remote server and its sign-in. It
// trusts the system's roots and the entry's caFile, and adds no headers.
// proxy is the editor's setting, and comes before the proxy variables;
// NO_PROXY holds for both, and loopback addresses are never proxied.
func NewHTTPClient(l config.Launch, proxy string) (*http.Client, error) {
	proxies := httpproxy.FromEnvironment()
	fallback := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	proxies.HTTPProxy = cmp.Or(proxy, proxies.HTTPProxy, fallback)
	proxies.HTTPSProxy = cmp.Or(proxy, proxies.HTTPSProxy, fallback)
	proxyFor := proxies.ProxyFunc()

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) }
	transport.MaxIdleConnsPerHost = 32
	if l.CAFile != "" {
		roots, err := rootsWith(l.CAFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &http.Client{Transport: transport}, nil
}

func rootsWith(caFile string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf(`cannot read "caFile": %w`, err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf(`"caFile" %s holds no certificate; it must be PEM text, with BEGIN CERTIFICATE lines`, caFile)
	}
	return roots, nil
}
