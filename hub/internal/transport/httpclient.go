package transport

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpproxy"

	"roo-mcp-sidecar/hub/internal/config"
)

// NewHTTPClient returns the client for a remote server and its sign-in. It
// trusts the system's roots and the entry's caFile, shows the entry's client
// certificate if asked, and adds no headers. proxy is the editor's setting, and
// comes before the proxy variables. The editor's noProxy and NO_PROXY hold for
// both, and loopback addresses are never proxied.
func NewHTTPClient(l config.Launch, proxy string, noProxy ...string) (*http.Client, error) {
	proxies := httpproxy.FromEnvironment()
	fallback := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	proxies.HTTPProxy = cmp.Or(proxy, proxies.HTTPProxy, fallback)
	proxies.HTTPSProxy = cmp.Or(proxy, proxies.HTTPSProxy, fallback)
	for _, host := range noProxy {
		// The editor's leading dot covers the domain itself too.
		proxies.NoProxy += "," + strings.TrimPrefix(strings.TrimSpace(host), ".")
	}
	proxyFor := proxies.ProxyFunc()

	roots, rootsErr := rootsWith(l.CAFile)
	certificate, certificateErr := clientCertificate(l)
	if err := errors.Join(rootsErr, certificateErr); err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) }
	transport.MaxIdleConnsPerHost = 32
	transport.TLSClientConfig = &tls.Config{
		RootCAs: roots,
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			if requested, ok := request.Context().Value(certificateRequestedKey{}).(*atomic.Bool); ok {
				requested.Store(true)
			}
			return &certificate, nil
		},
	}
	return &http.Client{Transport: transport}, nil
}

type certificateRequestedKey struct{}

// withCookies gives a session the cookies by which a balancer keeps it on one
// server. They live in memory, and the next session starts without them.
func withCookies(client *http.Client) *http.Client {
	own := *cmp.Or(client, http.DefaultClient)
	if own.Jar == nil {
		own.Jar, _ = cookiejar.New(nil) // it never fails
	}
	return &own
}

func readPEM(key, path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %q: %w", key, err)
	}
	if !bytes.Contains(text, []byte("-----BEGIN ")) {
		const advice = "openssl converts other formats"
		return nil, fmt.Errorf("%q %s must be PEM text in UTF-8, with BEGIN lines; %s", key, path, advice)
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

// rootsWith returns nil for the system's roots alone.
func rootsWith(caFile string) (*x509.CertPool, error) {
	if caFile == "" {
		return nil, nil
	}
	pem, err := readPEM("caFile", caFile)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(pem) {
		const advice = "it must be PEM text, with BEGIN CERTIFICATE lines"
		return nil, fmt.Errorf(`"caFile" %s holds no certificate; %s`, caFile, advice)
	}
	return roots, nil
}

// clientCertificate returns an empty one if the entry has none.
func clientCertificate(l config.Launch) (certificate tls.Certificate, err error) {
	if l.ClientCertFile == "" {
		return certificate, nil
	}
	chain, err := readPEM("clientCertFile", l.ClientCertFile)
	key := chain
	if err == nil && l.ClientKeyFile != "" {
		key, err = readPEM("clientKeyFile", l.ClientKeyFile)
	}
	if err != nil {
		return certificate, err
	}
	certificate, err = tls.X509KeyPair(chain, key)
	if err == nil {
		return certificate, nil
	}
	if bytes.Contains(key, []byte("ENCRYPTED")) {
		err = errors.New("the key has a passphrase; save a copy without one, with openssl pkey")
	}
	const mismatch = `"clientCertFile" and "clientKeyFile" do not hold a certificate and its key`
	return certificate, fmt.Errorf("%s: %w", mismatch, err)
}
