//go:build linux || darwin

package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/idna"
	"golang.org/x/net/netutil"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/neterr"
)

const (
	maxConnections = 256
	maxRemembered  = 100 // refused hosts, each of which is logged once
	dialTimeout    = 30 * time.Second
)

// A proxy is the only way out of a sandbox that is not open to every host.
type proxy struct {
	hosts    []string
	upstream func(*http.Request) (*url.URL, error) // the user's own proxy
	log      Log
	direct   http.Transport
	onward   http.Transport // through upstream

	mu      sync.Mutex
	refused []string
}

func (p *proxy) serve(listener net.Listener, done <-chan struct{}) {
	ctx, cancel := context.WithCancel(context.Background())
	p.direct.DialContext, p.onward.Proxy = p.dial, p.upstream
	server := &http.Server{
		Handler:     p,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    silence,
	}
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxConnections)) }()
	<-done
	cancel()
	_ = server.Close()
	p.direct.CloseIdleConnections()
	p.onward.CloseIdleConnections()
}

var silence = stdlog.New(io.Discard, "", 0)

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host := canonical(r.URL.Hostname())
	if !p.allows(host) {
		http.Error(w, p.refuse(host).Error(), http.StatusForbidden)
		return
	}
	target := *r.URL
	if r.Method == http.MethodConnect {
		target.Scheme = "https"
	}
	via, err := p.upstream(&http.Request{URL: &target})
	switch {
	case err != nil:
		fail(w, r, errors.New("the address of your own proxy is malformed"))
	case r.Method == http.MethodConnect:
		p.tunnel(w, r, via)
	default:
		forward := httputil.ReverseProxy{
			Rewrite:       func(*httputil.ProxyRequest) {},
			Transport:     &p.direct,
			FlushInterval: -1,
			ErrorHandler:  fail,
			ErrorLog:      silence,
		}
		if via != nil {
			forward.Transport = &p.onward
		}
		forward.ServeHTTP(w, r)
	}
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	if refused, ok := errors.AsType[refusedError](err); ok {
		err = refused
	} else {
		err = neterr.Explain(&url.Error{URL: "//" + r.URL.Host, Err: err})
	}
	http.Error(w, "The sandbox's proxy cannot connect: "+err.Error(), http.StatusBadGateway)
}

// A refusedError names a host that is not on the list.
type refusedError string

func (host refusedError) Error() string { return Refusal(string(host)) }

func (p *proxy) allows(host string) bool {
	return slices.ContainsFunc(p.hosts, func(pattern string) bool { return matches(pattern, host) })
}

func (p *proxy) refuse(host string) error {
	// The user is offered to allow it, so it must not stand for more than itself.
	isOneHost := config.IsHostPattern(host) && !strings.Contains(host, "*") && len(host) <= 253
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < maxRemembered && !slices.Contains(p.refused, host) && isOneHost {
		p.refused = append(p.refused, host)
		p.log(LevelRefused, host)
	}
	return refusedError(host)
}

// dial keeps a public name from leading to this machine or to a cloud's metadata
// service, unless the list has that address too.
func (p *proxy) dial(ctx context.Context, network, address string) (net.Conn, error) {
	name, _, _ := net.SplitHostPort(address)
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		ip := netip.MustParseAddrPort(resolved).Addr().Unmap()
		local := ip.IsLoopback() || ip.IsUnspecified() || ip.IsLinkLocalUnicast()
		meant := ip.IsLoopback() && (canonical(name) == "localhost" || matches("*.localhost", canonical(name)))
		if local && !meant && !p.allows(ip.String()) {
			return p.refuse(ip.String())
		}
		return nil
	}}
	return dialer.DialContext(ctx, network, address)
}

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request, via *url.URL) {
	var far net.Conn
	var err error
	if via == nil {
		far, err = p.dial(r.Context(), "tcp", r.URL.Host)
	} else {
		far, err = connectThrough(r.Context(), via, r.URL.Host)
	}
	if err != nil {
		fail(w, r, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	defer context.AfterFunc(r.Context(), func() { far.Close() })()
	_, _ = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), near))
		if half, ok := far.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	_, _ = io.Copy(near, far)
}

func connectThrough(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if via.Scheme == "https" {
		dial = new(tls.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), via.Scheme)))
	if err != nil {
		return nil, &net.OpError{Op: "proxyconnect", Net: "tcp", Err: err} // as net/http reports it
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: address},
		Host:   address,
		Header: http.Header{},
	}
	if password, ok := via.User.Password(); ok {
		credentials := base64.StdEncoding.EncodeToString([]byte(via.User.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	_ = request.Write(conn) // a failure shows in the answer
	// In TLS the client speaks first, so nothing behind the answer is lost with this buffer.
	response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // the body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("your own proxy answered %s", response.Status)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func matches(pattern, host string) bool {
	if domain, wild := strings.CutPrefix(pattern, "*."); wild {
		_, notAnAddress := netip.ParseAddr(host)
		return notAnAddress != nil && strings.HasSuffix(host, "."+canonical(domain))
	}
	return host != "" && host == canonical(pattern)
}

func canonical(host string) string {
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return ip.Unmap().String()
	}
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}
