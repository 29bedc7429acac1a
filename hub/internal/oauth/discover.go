package oauth

import (
	"bytes"
	"cmp"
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

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"roo-mcp-sidecar/hub/internal/neterr"
)

const (
	maxMetadataBytes = 1 << 20
	maxIssuers       = 5
)

type (
	resourceMetadata = oauthex.ProtectedResourceMetadata
	issuerMetadata   = oauthex.AuthServerMeta
)

// A discovery says where and for what the user signs in.
type discovery struct {
	issuer   *issuerMetadata
	resource string
	scopes   []string // those that the server suggests
	guessed  bool     // the server publishes no metadata at all
}

func (a *Authorizer) discover(ctx context.Context) (discovery, error) {
	server, err := url.Parse(a.opts.URL)
	if err != nil {
		return discovery{}, errors.New(`"url" is not a valid URL`)
	}
	configured := a.config.MetadataURL != ""
	// Under the 2025-03-26 revision a server without metadata is its own issuer.
	s, issuers := discovery{resource: origin(server) + server.EscapedPath()}, []string{origin(server)}
	var described *resourceMetadata
	var outage error
	if needsServer := !configured || a.sendsResource() || len(a.config.Scopes) == 0; needsServer {
		known := a.knownChallenge(ctx)
		s.scopes = known.Scopes
		described, outage = a.findResource(ctx, server, known.MetadataURL)
		if outage != nil && !isTemporary(outage) {
			return discovery{}, outage
		}
	}
	if described != nil {
		s.resource = described.Resource
		if named := described.AuthorizationServers; len(named) > 0 {
			issuers = named[:min(len(named), maxIssuers)]
		}
		if len(s.scopes) == 0 {
			s.scopes = described.ScopesSupported
		}
	}
	if configured {
		s.issuer, err = a.configuredIssuer(ctx)
		return s, err
	}
	s.issuer, err = a.findIssuer(ctx, issuers)
	if s.issuer != nil {
		return s, nil
	}
	if err := cmp.Or(outage, err); err != nil {
		return discovery{}, err
	}
	base := strings.TrimSuffix(issuers[0], "/")
	s.guessed = described == nil
	s.issuer = &issuerMetadata{
		Issuer:                issuers[0],
		AuthorizationEndpoint: base + "/authorize",
		TokenEndpoint:         base + "/token",
		RegistrationEndpoint:  base + "/register",
	}
	return s, nil
}

// findResource returns nil if the server publishes no metadata. advertised is the address that its challenge named.
func (a *Authorizer) findResource(ctx context.Context, server *url.URL, advertised string) (*resourceMetadata, error) {
	root := origin(server) + "/.well-known/oauth-protected-resource"
	addresses := []string{root + strings.TrimSuffix(server.EscapedPath(), "/"), root}
	named, err := server.Parse(advertised)
	if advertised != "" && err == nil && (isSecure(named.String()) || origin(named) == origin(server)) {
		addresses = slices.Insert(addresses, 0, named.String())
	}
	var partial *resourceMetadata
	var refusal, outage error
	for _, address := range union(addresses) {
		metadata := new(resourceMetadata)
		switch err := a.fetch(ctx, address, metadata); {
		case err != nil:
			outage = cmp.Or(outage, fmt.Errorf("cannot read the server's OAuth metadata: %w", err))
		case metadata.Resource == "":
		case !covers(metadata.Resource, server):
			const problem = `the server's OAuth metadata is for another resource, %.200q: if that is the server you ` +
				`mean, put it in "url"; or else give "oauth" a "metadataUrl", its "scopes" and "resource": false`
			refusal = cmp.Or(refusal, fmt.Errorf(problem, metadata.Resource))
		case len(metadata.AuthorizationServers) == 0:
			partial = cmp.Or(partial, metadata)
		default:
			return metadata, nil
		}
	}
	switch {
	case partial == nil:
		return nil, cmp.Or(refusal, outage)
	case a.config.MetadataURL == "":
		const advice = `put the address of the issuer's metadata in "oauth.metadataUrl"`
		return nil, errors.New("the server's OAuth metadata names no issuer: " + advice)
	}
	return partial, nil
}

// findIssuer returns the first metadata that can be trusted, or nil if there is none at all.
func (a *Authorizer) findIssuer(ctx context.Context, issuers []string) (*issuerMetadata, error) {
	var refusal, outage error
	for _, issuer := range issuers {
		if !isSecure(issuer) {
			refusal = cmp.Or(refusal, fmt.Errorf("the issuer %.200q does not use https", issuer))
			continue
		}
		for _, address := range metadataAddresses(issuer) {
			metadata := new(issuerMetadata)
			if err := a.fetch(ctx, address, metadata); err != nil {
				err = fmt.Errorf("cannot read the metadata of the issuer %.200q: %w", issuer, err)
				outage = cmp.Or(outage, err)
			}
			if metadata.TokenEndpoint == "" {
				continue
			}
			err := cmp.Or(a.checkEndpoints(metadata), a.checkClaims(metadata, issuer, address))
			if err == nil {
				return metadata, nil
			}
			refusal = cmp.Or(refusal, err)
		}
	}
	return nil, cmp.Or(refusal, outage)
}

// metadataAddresses are those that MCP prescribes, and then Okta's.
func metadataAddresses(issuer string) []string {
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	u, _ := url.Parse(issuer)
	root, tenant := origin(u), strings.TrimSuffix(u.EscapedPath(), "/")
	return union([]string{root + oauth + tenant, root + openID + tenant, root + tenant + openID, root + tenant + oauth})
}

// checkClaims makes the refusals that a user can overrule.
func (a *Authorizer) checkClaims(metadata *issuerMetadata, issuer, address string) error {
	advice := fmt.Sprintf(`If you trust that metadata, set "oauth.metadataUrl" to %.300q`, address)
	if strings.TrimSuffix(metadata.Issuer, "/") != strings.TrimSuffix(issuer, "/") {
		const problem = "the name %.200q in the issuer's metadata does not match the issuer %.200q. %s"
		return fmt.Errorf(problem, metadata.Issuer, issuer, advice)
	}
	if !a.unattended() && !slices.Contains(metadata.CodeChallengeMethodsSupported, "S256") {
		const problem = "the issuer %.200q does not say that it offers PKCE with S256, which MCP requires. %s"
		return fmt.Errorf(problem, issuer, advice)
	}
	return nil
}

func (a *Authorizer) checkEndpoints(metadata *issuerMetadata) error {
	endpoints := []string{metadata.TokenEndpoint}
	if !a.unattended() {
		registration := cmp.Or(metadata.RegistrationEndpoint, metadata.TokenEndpoint) // it is optional
		endpoints = append(endpoints, metadata.AuthorizationEndpoint, registration)
	}
	for _, endpoint := range endpoints {
		if !isSecure(endpoint) {
			return fmt.Errorf("the issuer's endpoint %.200q is not an https address", endpoint)
		}
	}
	return nil
}

func (a *Authorizer) configuredIssuer(ctx context.Context) (*issuerMetadata, error) {
	if !isSecure(a.config.MetadataURL) {
		return nil, errors.New(`"oauth.metadataUrl" must be an https address`)
	}
	metadata := new(issuerMetadata)
	if err := a.fetch(ctx, a.config.MetadataURL, metadata); err != nil {
		return nil, fmt.Errorf(`cannot read "oauth.metadataUrl": %w`, err)
	}
	if metadata.TokenEndpoint == "" {
		const advice = "such an address usually ends in /.well-known/openid-configuration"
		return nil, errors.New(`"oauth.metadataUrl" leads to no issuer's metadata: ` + advice)
	}
	return metadata, a.checkEndpoints(metadata)
}

// fetch fails only if a later try might do better. Whatever else is not metadata,
// such as a home page or a redirect to a login form, leaves into empty.
func (a *Authorizer) fetch(ctx context.Context, address string, into any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil
	}
	req.Header.Set("Accept", "application/json")
	resp, err := a.http.Do(req)
	if errors.Is(err, errRedirect) {
		return nil
	} else if err != nil {
		return temporaryError{neterr.Explain(err)}
	}
	defer resp.Body.Close()
	if resp.StatusCode >= 500 || resp.StatusCode == http.StatusTooManyRequests {
		return temporaryError{fmt.Errorf("%.300s answered HTTP %d; try again later", address, resp.StatusCode)}
	} else if resp.StatusCode != http.StatusOK {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxMetadataBytes))
	if err != nil {
		return temporaryError{neterr.Explain(err)}
	}
	_ = json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), into) // a mistyped field costs only itself
	return nil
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
