package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/proc"
	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/hub/internal/transport"
)

const detectTimeout = 10 * time.Second

// A Spec is all that it takes to start or contact a server. It holds secrets.
// That of a local server can be sent to another process.
type Spec struct {
	Launch     config.Launch
	Roots      []string // nil leaves the capability out
	Version    string   // ours
	Elicits    bool
	Extensions map[string]json.RawMessage
	Known      *catalog.Lists // from an earlier connection, if any

	Proxy   string            `json:"-"`
	NoProxy []string          `json:"-"`
	Auth    *oauth.Authorizer `json:"-"`
}

func (s Spec) remote() bool { return s.Launch.URL != "" }

// HTTPClient is for a remote server and its issuer.
func (s Spec) HTTPClient() (*http.Client, error) {
	return transport.NewHTTPClient(s.Launch, s.Proxy, s.NoProxy...)
}

// Mask hides the launch's secrets in an error.
func (s Spec) Mask(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(redact.NewMasker(s.Launch.Secrets).Mask(err.Error()))
}

// DetectType asks a remote server which transport it speaks.
func (s Spec) DetectType(ctx context.Context) (string, error) {
	client, err := s.HTTPClient()
	if err != nil {
		return "", s.Mask(err)
	}
	defer client.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, detectTimeout)
	defer cancel()
	kind, err := transport.Detect(ctx, s.Launch, client)
	return kind, s.Mask(err)
}

// Portable returns the spec with what another process cannot know: our
// environment, and the executable that our PATH gives.
func (s Spec) Portable(ctx context.Context) (_ Spec, executable string, err error) {
	s.Launch.Inherited = proc.Inherited()
	executable, err = proc.Locate(ctx, s.Launch)
	return s, executable, err
}

// IsDescendant reports whether this process runs inside a server that we started.
func IsDescendant() bool { return proc.IsChild() }
