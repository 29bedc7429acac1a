package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
)

const callbackPath = "/callback"

// callback receives the browser's return from the issuer, on loopback.
type callback struct {
	port        int
	redirectURL string
	state       string
	answers     chan url.Values
	listeners   []net.Listener
	server      *http.Server
}

// openCallback listens on the configured port, or else on earlierPort if that
// is free, so that the registration made for it still fits.
func (a *Authorizer) openCallback(ctx context.Context, b Browser, earlierPort int) (*callback, error) {
	written := cmp.Or(a.config.RedirectURI, "http://127.0.0.1"+callbackPath)
	address, err := url.Parse(written)
	if err != nil || address.Scheme != "http" || !isSecure(written) {
		const example = "http://localhost:8123/callback"
		return nil, errors.New(`"oauth.redirectUri" must be an address on this machine, such as ` + example)
	}
	cb := &callback{state: rand.Text(), answers: make(chan url.Values, 1)}
	cb.server = &http.Server{Handler: cb, ReadHeaderTimeout: requestTimeout}
	host, setting := address.Hostname(), "oauth.redirectUri"
	fixedPort, _ := strconv.Atoi(address.Port())
	if fixedPort == 0 {
		fixedPort, setting = a.config.CallbackPort, "oauth.callbackPort"
	}
	err = cb.listen(host, cmp.Or(fixedPort, earlierPort))
	if err != nil && fixedPort == 0 {
		err = cb.listen(host, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot wait for the browser (%w): free the port or change %q", err, setting)
	}
	address.Host = net.JoinHostPort(host, strconv.Itoa(cb.port))
	if cb.redirectURL, err = b.External(ctx, address.String()); err != nil {
		cb.close()
		return nil, fmt.Errorf("cannot make the sign-in callback reachable from your browser: %w", err)
	}
	if a.config.RedirectURI != "" {
		cb.redirectURL = address.String() // the port is forwarded now, and the issuer takes no other spelling
	}
	return cb, nil
}

func (cb *callback) listen(host string, port int) error {
	if host == "localhost" {
		if err := cb.listen("127.0.0.1", port); err != nil {
			return err
		}
		_ = cb.listen("::1", cb.port) // browsers try it first, where it exists
		return nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return err
	}
	cb.listeners, cb.port = append(cb.listeners, listener), listener.Addr().(*net.TCPAddr).Port
	go func() { _ = cb.server.Serve(listener) }()
	return nil
}

// close does not leave the listeners to Serve, which may not have started yet.
func (cb *callback) close() {
	for _, listener := range cb.listeners {
		_ = listener.Close()
	}
	_ = cb.server.Close()
}

// ServeHTTP ignores whatever lacks our state, so that no stray page can end the
// sign-in. It repeats nothing from the request.
func (cb *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm() // an issuer may post its answer
	query := r.Form
	if subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(cb.state)) != 1 {
		http.Error(w, "This page does not belong to the sign-in in progress.", http.StatusBadRequest)
		return
	}
	page := "You can close this tab and return to your editor or terminal.\n"
	if query.Get("code") == "" {
		page = "The sign-in was not completed. " + page
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(page)))
	w.Header().Set("Cache-Control", "no-store")
	_, _ = io.WriteString(w, page)
	_ = http.NewResponseController(w).Flush() // the answer below closes this server
	select {
	case cb.answers <- query:
	default:
	}
}

// visit sends the user to address and returns the query they come back with.
func (cb *callback) visit(ctx context.Context, b Browser, address string) (url.Values, error) {
	// Open may not return until the user has been and come back.
	opened := make(chan error, 1)
	go func() { opened <- b.Open(ctx, address) }()
	for {
		select {
		case err := <-opened:
			if err != nil && ctx.Err() == nil {
				return nil, fmt.Errorf("the sign-in page was not opened: %w", err)
			}
		case answer := <-cb.answers:
			return answer, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
