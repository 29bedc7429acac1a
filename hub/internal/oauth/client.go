package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"roo-mcp-sidecar/hub/internal/neterr"
)

// client is how one issuer knows us.
type client struct {
	ID        string `json:"id,omitempty"`
	BasicAuth bool   `json:"basicAuth,omitempty"`

	// The rest is set only by dynamic registration. A configured secret stays in the config.
	Secret       string    `json:"secret,omitempty"`
	SecretExpiry time.Time `json:"secretExpiry,omitzero"`
	RedirectURL  string    `json:"redirectUrl,omitempty"`
	Port         int       `json:"port,omitempty"`
	Scopes       []string  `json:"scopes,omitempty"`
}

// authStyle is never left to detection, which would send a single-use code twice.
func (c client) authStyle() oauth2.AuthStyle {
	if c.BasicAuth {
		return oauth2.AuthStyleInHeader
	}
	return oauth2.AuthStyleInParams
}

func (a *Authorizer) secretOf(c client) string {
	if a.config.ClientID != "" {
		return a.config.ClientSecret
	}
	return c.Secret
}

func (a *Authorizer) configuredClient(s discovery) client {
	takesPost := slices.Contains(s.issuer.TokenEndpointAuthMethodsSupported, "client_secret_post")
	return client{ID: a.config.ClientID, BasicAuth: a.config.ClientSecret != "" && !takesPost}
}

// chooseClient prefers a configured client, then a metadata document, then an
// earlier registration with this issuer, and last a new one. needed has the
// redirect URL and the scopes that a registration must allow.
func (a *Authorizer) chooseClient(ctx context.Context, s discovery, earlier, needed client) (client, error) {
	switch {
	case a.config.ClientID != "":
		return a.configuredClient(s), nil
	case a.config.ClientMetadataURL != "" && s.issuer.ClientIDMetadataDocumentSupported:
		if u, err := url.Parse(a.config.ClientMetadataURL); err != nil || u.Scheme != "https" || len(u.Path) < 2 {
			return client{}, errors.New(`"oauth.clientMetadataUrl" must be an https URL with a path`)
		}
		return client{ID: a.config.ClientMetadataURL}, nil
	case earlier.serves(needed):
		return earlier, nil
	case s.issuer.RegistrationEndpoint == "":
		return client{}, errors.New("the issuer does not register clients by itself: " + registerAdvice)
	}
	return a.register(ctx, s, needed)
}

// register gives c an ID, and perhaps a secret, by dynamic registration.
func (a *Authorizer) register(ctx context.Context, s discovery, c client) (client, error) {
	method := "none"
	for _, preferred := range []string{"none", "client_secret_post", "client_secret_basic"} {
		if slices.Contains(s.issuer.TokenEndpointAuthMethodsSupported, preferred) {
			method = preferred
			break
		}
	}
	registered, err := oauthex.RegisterClient(ctx, s.issuer.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName:              "Roo MCP Sidecar",
		ApplicationType:         applicationType(c.RedirectURL),
		RedirectURIs:            []string{c.RedirectURL},
		GrantTypes:              []string{"authorization_code", "refresh_token"},
		ResponseTypes:           []string{"code"},
		TokenEndpointAuthMethod: method,
		Scope:                   strings.Join(c.Scopes, " "),
	}, a.http)
	switch _, unreachable := errors.AsType[*url.Error](err); {
	case unreachable:
		return client{}, fmt.Errorf("cannot register with the issuer: %w", neterr.Explain(err))
	case err != nil && s.guessed:
		return client{}, errNoOAuth
	case err != nil:
		return client{}, fmt.Errorf("the issuer did not register this client (%.600s): %s", err.Error(), registerAdvice)
	}
	c.ID, c.BasicAuth = registered.ClientID, cmp.Or(registered.TokenEndpointAuthMethod, method) == "client_secret_basic"
	if registered.TokenEndpointAuthMethod != "none" {
		c.Secret, c.SecretExpiry = registered.ClientSecret, registered.ClientSecretExpiresAt
	}
	return c, nil
}

var errNoOAuth = errors.New(`the server does not offer OAuth sign-in: if it wants an API key, send that in "headers"`)

const registerAdvice = `create an OAuth app there with the redirect URL http://127.0.0.1:PORT` + callbackPath +
	`, then set "oauth": {"clientId": ..., "callbackPort": PORT}`

// serves reports whether a registration can be used again. Issuers may hold a
// client to the scopes that it registered with.
func (c client) serves(needed client) bool {
	expired := !c.SecretExpiry.IsZero() && time.Now().After(c.SecretExpiry)
	return c.RedirectURL == needed.RedirectURL && !expired && containsAll(c.Scopes, needed.Scopes)
}

// applicationType is "web" only where a remote window forwards the callback
// through a public address.
func applicationType(redirectURL string) string {
	if strings.HasPrefix(redirectURL, "https:") {
		return "web"
	}
	return "native"
}
