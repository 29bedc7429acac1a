package oauth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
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
	listener    net.Listener
	server      *http.Server
}

// openCallback listens on the configured port, or else on earlierPort if that
// is free, so that the registration made for it still fits.
func openCallback(ctx context.Context, b Browser, configuredPort, earlierPort int) (*callback, error) {
	listen := func(port int) (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)) }
	var listener net.Listener
	var err error
	if configuredPort != 0 {
		listener, err = listen(configuredPort)
	} else if listener, err = listen(earlierPort); err != nil {
		listener, err = listen(0)
	}
	if err != nil {
		return nil, fmt.Errorf(`cannot wait for the browser (%w): free the port or change "oauth.callbackPort"`, err)
	}

	cb := &callback{listener: listener, port: listener.Addr().(*net.TCPAddr).Port, state: rand.Text(), answers: make(chan url.Values, 1)}
	if cb.redirectURL, err = b.External(ctx, "http://"+listener.Addr().String()+callbackPath); err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("cannot make the sign-in callback reachable from your browser: %w", err)
	}
	cb.server = &http.Server{Handler: cb, ReadHeaderTimeout: requestLimit}
	go func() { _ = cb.server.Serve(listener) }()
	return cb, nil
}

// close does not leave the listener to Serve, which may not have started yet.
func (cb *callback) close() {
	_ = cb.listener.Close()
	_ = cb.server.Close()
}

// ServeHTTP ignores whatever lacks our state, so that no stray page can end the
// sign-in. It repeats nothing from the request.
func (cb *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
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
			if err != nil {
				return nil, fmt.Errorf("the sign-in page was not opened: %w", err)
			}
		case answer := <-cb.answers:
			return answer, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
