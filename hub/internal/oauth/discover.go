package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const (
	resourceMetadataPath = "/.well-known/oauth-protected-resource"
	maxMetadataBytes     = 1 << 20
)

// challenge is what a WWW-Authenticate header says.
type challenge struct {
	metadataURL       string
	scopes            []string
	insufficientScope bool
}

// parseChallenge takes a malformed header for an absent one, since discovery
// also works without it.
func parseChallenge(h http.Header) challenge {
	all, _ := oauthex.ParseWWWAuthenticate(h.Values("WWW-Authenticate"))
	for _, c := range all {
		if c.Scheme == "bearer" {
			return challenge{c.Params["resource_metadata"], strings.Fields(c.Params["scope"]), c.Params["error"] == "insufficient_scope"}
		}
	}
	return challenge{}
}

// currentChallenge provokes a challenge if no request has met one yet.
func (a *Authorizer) currentChallenge(ctx context.Context) challenge {
	a.mu.Lock()
	seen := a.challenge
	a.mu.Unlock()
	if seen != nil {
		return *seen
	}
	// An SSE endpoint may answer nothing but GET.
	for _, probe := range [][2]string{{http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"ping"}`}, {http.MethodGet, ""}} {
		req, err := http.NewRequestWithContext(ctx, probe[0], a.url, strings.NewReader(probe[1]))
		if err != nil {
			break
		}
		req.Header.Set("Accept", "application/json, text/event-stream")
		req.Header.Set("Content-Type", "application/json")
		resp, err := a.http.Do(req)
		if err != nil {
			break // discovery meets the same fault and reports it
		}
		resp.Body.Close()
		if resp.StatusCode == http.StatusUnauthorized {
			return parseChallenge(resp.Header)
		}
	}
	return challenge{}
}

// site is where and for what the user signs in.
type site struct {
	issuer   *oauthex.AuthServerMeta
	resource string
	scopes   []string // those that the server suggests
	guessed  bool     // the server publishes no metadata at all
}

func (a *Authorizer) discover(ctx context.Context) (site, error) {
	server, err := url.Parse(a.url)
	if err != nil {
		return site{}, errors.New(`"url" is not a valid URL`)
	}
	c := a.currentChallenge(ctx)
	metadata, err := a.findResourceMetadata(ctx, server, c.metadataURL)
	if err != nil {
		return site{}, err
	}

	// Under the 2025-03-26 revision a server without metadata is its own issuer.
	s, issuerURL := site{resource: origin(server) + server.EscapedPath(), scopes: c.scopes}, origin(server)
	if metadata != nil {
		s.resource, issuerURL = metadata.Resource, metadata.AuthorizationServers[0]
		if len(s.scopes) == 0 {
			s.scopes = metadata.ScopesSupported
		}
	}
	if !isSecure(issuerURL) {
		return site{}, fmt.Errorf("the issuer %.200q does not use https", issuerURL)
	}
	s.issuer, err = auth.GetAuthServerMetadata(ctx, issuerURL, a.http)
	switch {
	case err != nil:
		return site{}, fmt.Errorf("cannot use the metadata of the issuer %.200q: %w", issuerURL, err)
	case s.issuer == nil:
		base := strings.TrimSuffix(issuerURL, "/")
		s.guessed = metadata == nil
		s.issuer = &oauthex.AuthServerMeta{
			Issuer: issuerURL, AuthorizationEndpoint: base + "/authorize", TokenEndpoint: base + "/token", RegistrationEndpoint: base + "/register",
		}
	case !slices.Contains(s.issuer.CodeChallengeMethodsSupported, "S256"):
		return site{}, fmt.Errorf(`the issuer %.200q does not offer PKCE with S256, which MCP requires: send a token in "headers" instead`, issuerURL)
	}
	for _, endpoint := range []string{s.issuer.AuthorizationEndpoint, s.issuer.TokenEndpoint} {
		if !isSecure(endpoint) {
			return site{}, fmt.Errorf("the issuer's endpoint %.200q is not an https address", endpoint)
		}
	}
	return s, nil
}

// findResourceMetadata returns nil if the server publishes none.
func (a *Authorizer) findResourceMetadata(ctx context.Context, server *url.URL, advertised string) (*oauthex.ProtectedResourceMetadata, error) {
	root := origin(server) + resourceMetadataPath
	addresses := []string{root + strings.TrimSuffix(server.EscapedPath(), "/"), root}
	if isSecure(advertised) || strings.HasPrefix(advertised, origin(server)+"/") {
		addresses = slices.Insert(addresses, 0, advertised)
	}
	var failure error
	for _, address := range union(addresses) {
		metadata, err := a.fetchResourceMetadata(ctx, address)
		switch {
		case err != nil:
			failure = fmt.Errorf("cannot read the server's OAuth metadata: %w", err)
		case metadata == nil:
		case !covers(metadata.Resource, server):
			return nil, fmt.Errorf(`the server's OAuth metadata is for another resource, %.200q: if that is the server you mean, put it in "url"`, metadata.Resource)
		case len(metadata.AuthorizationServers) == 0:
			return nil, errors.New("the server's OAuth metadata names no issuer")
		default:
			return metadata, nil
		}
	}
	return nil, failure
}

// fetchResourceMetadata stands in for oauthex.GetProtectedResourceMetadata,
// which wants the resource's exact spelling in advance; see covers.
func (a *Authorizer) fetchResourceMetadata(ctx context.Context, address string) (*oauthex.ProtectedResourceMetadata, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := a.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= 500 || resp.StatusCode == http.StatusTooManyRequests {
		return nil, fmt.Errorf("HTTP %d; try again later", resp.StatusCode)
	}
	var metadata oauthex.ProtectedResourceMetadata
	if resp.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(resp.Body, maxMetadataBytes)).Decode(&metadata) != nil || metadata.Resource == "" {
		return nil, nil // some sites answer every path with their home page
	}
	return &metadata, nil
}

// covers reports whether a token for resource is meant for server. Servers name
// themselves with or without their path, query and final slash; any other name
// would get one server a token that is good at another.
func covers(resource string, server *url.URL) bool {
	r, err := url.Parse(resource)
	if err != nil || origin(r) != origin(server) {
		return false
	}
	folder := func(u *url.URL) string { return strings.TrimSuffix(path.Clean("/"+u.Path), "/") + "/" }
	return strings.HasPrefix(folder(server), folder(r))
}
