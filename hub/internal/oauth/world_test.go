package oauth

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/secret"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/test/issuer"
)

// world is a protected server, its issuer and one user's state folder.
type world struct {
	*testing.T
	*issuer.Issuer
	trusted  atomic.Pointer[issuer.Issuer] // the issuer that the server names
	server   string
	stateDir string
	name     string
	headers  map[string]string
	client   *config.OAuth
}

func newWorld(t *testing.T) *world {
	t.Setenv("ROO_MCP_KEYCHAIN", "off")
	w := &world{T: t, Issuer: issuer.Start(t), stateDir: t.TempDir()}
	w.trusted.Store(w.Issuer)
	w.server = serve(t, func(rw http.ResponseWriter, r *http.Request) {
		w.trusted.Load().Protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(rw, r)
	}) + "/mcp?team=1"
	return w
}

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

// process returns an Authorizer that shares only files with the others.
func (w *world) process() *Authorizer {
	dir, err := store.Open(w.stateDir)
	if err != nil {
		w.Fatal(err)
	}
	return New(Options{
		Name: w.name, URL: w.server, Headers: w.headers, Client: w.client, Secrets: secret.Open(dir), State: dir,
	})
}

func (w *world) signedIn() *Authorizer {
	w.Helper()
	a := w.process()
	if err := a.Login(w.Context(), browser{}); err != nil {
		w.Fatal(err)
	}
	return a
}

// request does what a transport does: send, and once more if told to.
func (w *world) request(ctx context.Context, a *Authorizer) error {
	for range 2 {
		token, err := a.Bind().Token(ctx)
		if err != nil {
			return err
		}
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, w.server, nil)
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		resp.Body.Close()
		if resp.StatusCode == http.StatusOK {
			return nil
		}
		if err := a.Rejected(ctx, token, resp); err != nil {
			return err
		}
	}
	return a.Exhausted()
}

func (w *world) expectAccess(a *Authorizer) {
	w.Helper()
	if err := w.request(w.Context(), a); err != nil {
		w.Error(err)
	}
}

func (w *world) expectCounts(want issuer.Counts) {
	w.Helper()
	if got := w.Counts(); got != want {
		w.Errorf("the issuer saw %+v, want %+v", got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q in it", err, want)
	}
}

// browser follows redirects, as a user who agrees to everything would.
type browser struct {
	before  func(address string)
	forward func(loopbackURL string) string
}

func (b browser) Open(_ context.Context, address string) error {
	if b.before != nil {
		b.before(address)
	}
	resp, err := http.Get(address)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (b browser) External(_ context.Context, loopbackURL string) (string, error) {
	if b.forward != nil {
		return b.forward(loopbackURL), nil
	}
	return loopbackURL, nil
}
