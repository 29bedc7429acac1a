package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"roo-mcp-sidecar/hub/internal/neterr"
	"roo-mcp-sidecar/hub/internal/redact"
)

const assertionLifetime = 5 * time.Minute

// A refusal is an error from the issuer itself, which asking again will not change.
type refusal struct{ code, text string }

func (r *refusal) Error() string { return r.text }

// requestToken asks for a token with any kind of grant, and puts it in g.
func (a *Authorizer) requestToken(ctx context.Context, g *grant, form url.Values) error {
	proof, err := a.assertion(*g)
	if err != nil {
		return err
	}
	maps.Copy(form, proof)
	if a.sendsResource() {
		form.Set("resource", g.Resource)
	}
	// Unlike oauth2.Config, this type sends whatever parameters it is given.
	request := clientcredentials.Config{
		ClientID:       g.Client.ID,
		ClientSecret:   a.secretOf(g.Client),
		AuthStyle:      g.Client.authStyle(),
		TokenURL:       g.TokenURL,
		EndpointParams: form,
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, a.http))
	if err == nil {
		g.accept(token)
		return nil
	}
	answer, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		return temporaryError{neterr.Explain(err)}
	}
	status := answer.Response.StatusCode
	text := describeAnswer(status, answer.ErrorCode, answer.ErrorDescription, request.ClientSecret, form)
	if !isFinal(answer) {
		return temporaryError{errors.New(text)}
	}
	return &refusal{answer.ErrorCode, text}
}

// describeAnswer leaves out the rest of an error's body, and masks what its description may echo.
func describeAnswer(status int, code, description, clientSecret string, form url.Values) string {
	sent := []string{clientSecret}
	for _, name := range []string{"code", "code_verifier", "refresh_token", "token", "client_assertion"} {
		sent = append(sent, form.Get(name))
	}
	text := fmt.Sprintf("the issuer answered HTTP %d", status)
	if code+description != "" {
		text += " " + quoteError(code, redact.NewMasker(sent).Mask(description))
	}
	return text
}

func quoteError(code, description string) string {
	if description == "" {
		return fmt.Sprintf("%.100q", code)
	}
	return fmt.Sprintf("%.100q: %.600q", code, description)
}

// isFinal tells the issuer's own refusal from an outage, or a proxy's error page.
func isFinal(e *oauth2.RetrieveError) bool {
	status := e.Response.StatusCode
	outage := status >= 500 || status == http.StatusTooManyRequests ||
		e.ErrorCode == "temporarily_unavailable" || e.ErrorCode == "server_error"
	return !outage && (e.ErrorCode != "" || status == http.StatusBadRequest || status == http.StatusUnauthorized)
}

// clientGrant signs in with the client's own credentials. They go to the issuer
// of the earlier grant if there is one, whatever the server names by now.
func (a *Authorizer) clientGrant(ctx context.Context, g grant) (grant, error) {
	var suggested []string
	if g.TokenURL == "" {
		s, err := a.discover(ctx)
		if err != nil {
			return g, err
		}
		g, suggested = newGrant(s), s.scopes
		g.Client = a.configuredClient(s)
	}
	if len(a.config.Scopes) > 0 {
		g.Scopes, suggested = nil, a.config.Scopes
	}
	g.Scopes = union(g.Scopes, suggested, a.readNotes().StepUp)
	form := url.Values{}
	for name, value := range a.config.AuthorizationParams {
		form.Set(name, value)
	}
	if len(g.Scopes) > 0 {
		form.Set("scope", strings.Join(g.Scopes, " "))
	}
	err := a.requestToken(ctx, &g, form)
	if _, refused := errors.AsType[*refusal](err); refused {
		return g, fmt.Errorf(`the client's credentials got no token, so check "oauth" in the entry: %w`, err)
	}
	return g, err
}

// assertion proves the client by its private key, as in RFC 7523, if it has one.
func (a *Authorizer) assertion(g grant) (url.Values, error) {
	if a.config.PrivateKeyFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(a.config.PrivateKeyFile)
	if err != nil {
		return nil, fmt.Errorf(`cannot read "oauth.privateKeyFile": %w`, err)
	}
	method, key := signingKey(pem)
	if method == nil {
		const format = "an RSA, ECDSA or Ed25519 private key as PEM text, without a passphrase"
		return nil, errors.New(`"oauth.privateKeyFile" must hold ` + format)
	}
	now := time.Now()
	// The audience is the issuer's name, since one issuer could claim another's endpoint.
	signed, err := jwt.NewWithClaims(method, jwt.MapClaims{
		"iss": g.Client.ID, "sub": g.Client.ID, "aud": cmp.Or(g.Issuer, g.TokenURL),
		"jti": rand.Text(), "iat": now.Unix(), "exp": now.Add(assertionLifetime).Unix(),
	}).SignedString(key)
	return url.Values{
		"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
		"client_assertion":      {signed},
	}, err
}

// The key may follow a byte order mark, a certificate or a curve's parameters.
var keyBlock = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*`)

func signingKey(pem []byte) (jwt.SigningMethod, any) {
	pem = keyBlock.Find(pem)
	if key, err := jwt.ParseRSAPrivateKeyFromPEM(pem); err == nil {
		return jwt.SigningMethodRS256, key
	}
	if key, err := jwt.ParseECPrivateKeyFromPEM(pem); err == nil {
		byCurve := map[int]jwt.SigningMethod{
			256: jwt.SigningMethodES256, 384: jwt.SigningMethodES384, 521: jwt.SigningMethodES512,
		}
		return byCurve[key.Params().BitSize], key
	}
	if key, err := jwt.ParseEdPrivateKeyFromPEM(pem); err == nil {
		return jwt.SigningMethodEdDSA, key
	}
	return nil, nil
}

// A temporaryError is trouble that is worth another try later. The sign-in is kept.
type temporaryError struct{ error }

func (e temporaryError) Unwrap() error { return e.error }

// Temporary lets a caller recognise the error without importing this package.
func (temporaryError) Temporary() bool { return true }

func isTemporary(err error) bool {
	_, ok := errors.AsType[temporaryError](err)
	return ok
}
