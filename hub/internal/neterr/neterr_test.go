package neterr

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestFailuresAreExplained(t *testing.T) {
	hangUp := httptest.NewServer(
		http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangUp.Close()
	private := httptest.NewUnstartedServer(nil)
	private.Config.ErrorLog = log.New(io.Discard, "", 0)
	private.StartTLS()
	defer private.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	expired, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()

	get := func(ctx context.Context, address string) error {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, address+"/?key=hunter2", nil)
		response, err := http.DefaultClient.Do(request)
		if err == nil {
			response.Body.Close()
		}
		return err
	}
	for want, err := range map[string]error{
		"was lost":                get(t.Context(), hangUp.URL),
		"is not trusted":          get(t.Context(), private.URL),
		"cannot be reached":       get(t.Context(), closed.URL),
		"did not answer in time":  get(expired, hangUp.URL),
		"a.example was not found": &url.Error{Err: &net.OpError{Op: "dial", Err: &net.DNSError{Name: "a.example"}}},
		"the proxy":               &url.Error{Err: &net.OpError{Op: "proxyconnect", Err: io.EOF}},
	} {
		got := Explain(err).Error()
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") || strings.Contains(got, "tcp") {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}
