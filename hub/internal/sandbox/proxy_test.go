//go:build linux || darwin

package sandbox

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestARefusedAddressIsNotReportedAsUnreachable(t *testing.T) {
	site := httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	p := &proxy{log: func(_, _ string) {}}
	_, err := p.dial(t.Context(), "tcp", site.Listener.Addr().String())
	if err == nil {
		t.Fatal("a local address that is not on the list was reached")
	}
	answer := httptest.NewRecorder()
	fail(answer, httptest.NewRequest(http.MethodGet, site.URL, nil), err)
	if text := answer.Body.String(); !strings.Contains(text, Refusal("127.0.0.1")) || strings.Contains(text, "dial") {
		t.Errorf("the answer is %q", text)
	}
}
