package oauth

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const maxScopes = 200

// challenge is what WWW-Authenticate headers say.
type challenge struct {
	MetadataURL       string   `json:"metadataUrl,omitempty"`
	Scopes            []string `json:"scopes,omitempty"`
	insufficientScope bool
}

// with adds what was said later. What a later challenge leaves out is kept.
func (c challenge) with(later challenge) challenge {
	scopes := union(c.Scopes, later.Scopes)
	later.MetadataURL, later.Scopes = cmp.Or(later.MetadataURL, c.MetadataURL), scopes[:min(len(scopes), maxScopes)]
	return later
}

// parseChallenge takes a malformed header for an absent one, since discovery
// also works without it.
func parseChallenge(h http.Header) (all challenge) {
	// Amazon's API Gateway renames the header of the server behind it.
	for _, header := range slices.Concat(h.Values("WWW-Authenticate"), h.Values("X-Amzn-Remapped-WWW-Authenticate")) {
		challenges, _ := oauthex.ParseWWWAuthenticate([]string{header})
		for _, c := range challenges {
			if c.Scheme == "bearer" {
				lacksScope := all.insufficientScope || c.Params["error"] == "insufficient_scope"
				all = all.with(challenge{c.Params["resource_metadata"], strings.Fields(c.Params["scope"]), lacksScope})
			}
		}
	}
	return all
}

// noteChallenge keeps a challenge for a sign-in in any process, since some servers
// send one only when a tool is called.
func (a *Authorizer) noteChallenge(ctx context.Context, c challenge) {
	a.mu.Lock()
	a.challenge = a.challenge.with(c)
	a.mu.Unlock()
	if a.opts.Masker.Mask(c.MetadataURL) != c.MetadataURL {
		c.MetadataURL = ""
	}
	noted := a.readNotes().Challenge
	if merged := noted.with(c); merged.MetadataURL != noted.MetadataURL || !slices.Equal(merged.Scopes, noted.Scopes) {
		_ = a.updateNotes(ctx, func(n *notes) { n.Challenge = n.Challenge.with(c) }) // this process still knows
	}
}

// probes are the requests that servers guard first. An SSE endpoint may answer
// nothing but GET.
var probes = []struct{ method, body string }{
	{http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`},
	{http.MethodGet, ""},
	{http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25",` +
		`"capabilities":{},"clientInfo":{"name":"roo-mcp-sidecar","version":"sign-in"}}}`},
}

// knownChallenge returns what the server has said to any process, and asks it if this
// one has not been told where its metadata is.
func (a *Authorizer) knownChallenge(ctx context.Context) challenge {
	a.mu.Lock()
	known := a.challenge
	a.mu.Unlock()
	for _, probe := range probes {
		req, err := http.NewRequestWithContext(ctx, probe.method, a.opts.URL, strings.NewReader(probe.body))
		if err != nil || known.MetadataURL != "" {
			break
		}
		req.Header.Set("Accept", "application/json, text/event-stream")
		req.Header.Set("Content-Type", "application/json")
		resp, err := a.http.Do(req)
		if err != nil {
			break // discovery meets the same problem and reports it
		}
		resp.Body.Close()
		known = known.with(parseChallenge(resp.Header))
	}
	return a.readNotes().Challenge.with(known)
}
