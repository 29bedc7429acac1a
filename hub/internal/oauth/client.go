package oauth

import (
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

func (a *Authorizer) configuredClient(s site) client {
	return client{
		ID: a.config.ClientID,
		BasicAuth: a.config.ClientSecret != "" &&
			!slices.Contains(s.issuer.TokenEndpointAuthMethodsSupported, "client_secret_post"),
	}
}

// chooseClient prefers a configured client, then a metadata document, then an
// earlier registration with this issuer, and last a new one.
func (a *Authorizer) chooseClient(
	ctx context.Context,
	s site,
	earlier client,
	cb *callback,
	scopes []string,
) (client, error) {
	methods := s.issuer.TokenEndpointAuthMethodsSupported
	switch {
	case a.config.ClientID != "":
		return a.configuredClient(s), nil
	case a.config.ClientMetadataURL != "" && s.issuer.ClientIDMetadataDocumentSupported:
		if u, err := url.Parse(a.config.ClientMetadataURL); err != nil || u.Scheme != "https" || len(u.Path) < 2 {
			return client{}, errors.New(`"oauth.clientMetadataUrl" must be an https URL with a path`)
		}
		return client{ID: a.config.ClientMetadataURL}, nil
	case earlier.serves(cb.redirectURL, scopes):
		return earlier, nil
	case s.issuer.RegistrationEndpoint == "":
		return client{}, errors.New("the issuer does not register clients by itself: " + registerAdvice)
	}

	method := "none"
	for _, preferred := range []string{"none", "client_secret_post", "client_secret_basic"} {
		if slices.Contains(methods, preferred) {
			method = preferred
			break
		}
	}
	registered, err := oauthex.RegisterClient(ctx, s.issuer.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName:              "Roo MCP Sidecar",
		ApplicationType:         applicationType(cb.redirectURL),
		RedirectURIs:            []string{cb.redirectURL},
		GrantTypes:              []string{"authorization_code", "refresh_token"},
		ResponseTypes:           []string{"code"},
		TokenEndpointAuthMethod: method,
		Scope:                   strings.Join(scopes, " "),
	}, a.http)
	if _, unreachable := errors.AsType[*url.Error](err); unreachable {
		return client{}, fmt.Errorf("cannot register with the issuer: %w", neterr.Explain(err))
	} else if err != nil && s.guessed {
		return client{}, errors.New(
			`the server does not offer OAuth sign-in: if it wants an API key, send that in "headers"`,
		)
	} else if err != nil {
		return client{}, fmt.Errorf("the issuer did not register this client (%.600s): %s", err.Error(), registerAdvice)
	}
	if registered.TokenEndpointAuthMethod != "" {
		method = registered.TokenEndpointAuthMethod
	}
	c := client{
		ID: registered.ClientID, BasicAuth: method == "client_secret_basic",
		RedirectURL: cb.redirectURL, Port: cb.port, Scopes: scopes,
	}
	if method != "none" || registered.TokenEndpointAuthMethod == "" {
		c.Secret, c.SecretExpiry = registered.ClientSecret, registered.ClientSecretExpiresAt
	}
	return c, nil
}

const registerAdvice = `create an OAuth app there with the redirect URL http://127.0.0.1:PORT` + callbackPath +
	`, then set "oauth": {"clientId": ..., "callbackPort": PORT}`

// serves reports whether a registration can be used again. Issuers may hold a
// client to the scopes that it registered with.
func (c client) serves(redirectURL string, scopes []string) bool {
	expired := !c.SecretExpiry.IsZero() && time.Now().After(c.SecretExpiry)
	return c.RedirectURL == redirectURL && !expired && len(union(c.Scopes, scopes)) == len(c.Scopes)
}

// applicationType is "web" only where a remote window forwards the callback
// through a public address.
func applicationType(redirectURL string) string {
	if strings.HasPrefix(redirectURL, "https:") {
		return "web"
	}
	return "native"
}
