package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

const loginLimit = 5 * time.Minute

var errLoginExpired = errors.New("the sign-in was not finished within 5 minutes: try again")

// Browser is the user's web browser, which may be on another machine.
type Browser interface {
	// Open shows an http or https URL.
	Open(ctx context.Context, url string) error
	// External returns the address at which that browser reaches loopbackURL.
	External(ctx context.Context, loopbackURL string) (string, error)
}

// Login has the user sign in through b. If a sign-in to this server is under
// way in any process, Login shares its outcome instead of starting another.
func (a *Authorizer) Login(ctx context.Context, b Browser) error {
	before := a.readNotes()
	unlock, err := a.state.Lock(ctx, a.key+"-login")
	if err != nil {
		return err
	}
	defer unlock()
	current := a.readNotes()
	if current.Attempts != before.Attempts {
		if current.Failed {
			return errors.New("the sign-in that was already under way did not succeed: try again")
		}
		return nil
	}

	err = a.signIn(ctx, b, current)
	cancelled := err != nil && ctx.Err() != nil
	// Without the note, those who wait merely sign in for themselves.
	_ = a.updateNotes(context.WithoutCancel(ctx), func(n *notes) {
		if n.Failed = err != nil; !n.Failed {
			n.StepUp, n.Exhausted = nil, time.Time{}
		}
		if !cancelled { // else there is no outcome to share, and whoever waits takes over
			n.Attempts++
		}
	})
	if cancelled {
		return ctx.Err()
	}
	return err
}

func (a *Authorizer) signIn(ctx context.Context, b Browser, n notes) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loginLimit, errLoginExpired)
	defer cancel()
	s, err := a.discover(ctx)
	if err != nil {
		return err
	}
	earlier, err := a.earlierGrant(s.issuer.Issuer)
	if err != nil {
		return err
	}
	if n.Failed {
		// An issuer that has forgotten a client tells only the browser.
		earlier.Client = client{}
	}
	cb, err := openCallback(ctx, b, a.config.CallbackPort, earlier.Client.Port)
	if err != nil {
		return err
	}
	defer cb.close()

	g := grant{
		Issuer: s.issuer.Issuer, Resource: s.resource, TokenURL: s.issuer.TokenEndpoint, RevocationURL: s.issuer.RevocationEndpoint,
		Scopes: a.scopesToRequest(s, earlier.Scopes, n.StepUp),
	}
	if g.Client, err = a.chooseClient(ctx, s, earlier.Client, cb, g.Scopes); err != nil {
		return err
	}
	flow := oauth2.Config{
		ClientID: g.Client.ID, ClientSecret: a.secretOf(g.Client), RedirectURL: cb.redirectURL, Scopes: g.Scopes,
		Endpoint: oauth2.Endpoint{AuthURL: s.issuer.AuthorizationEndpoint, TokenURL: g.TokenURL, AuthStyle: g.Client.authStyle()},
	}
	verifier, resource := oauth2.GenerateVerifier(), oauth2.SetAuthURLParam("resource", g.Resource)
	answer, err := cb.visit(ctx, b, flow.AuthCodeURL(cb.state, oauth2.S256ChallengeOption(verifier), resource))
	if err != nil {
		return err
	}
	if err := checkAnswer(answer, s.issuer); err != nil {
		return err
	}
	token, err := flow.Exchange(a.withClient(ctx), answer.Get("code"), oauth2.VerifierOption(verifier), resource)
	if err != nil {
		return fmt.Errorf("cannot get a token for the sign-in: %w", explainTokenError(err))
	}
	g.accept(token)

	unlock, err := a.lockGrant(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return a.save(ctx, g)
}

// earlierGrant returns what may be carried over to a sign-in with issuer.
func (a *Authorizer) earlierGrant(issuer string) (grant, error) {
	g, _ := a.load() // signing in replaces an unreadable grant
	switch {
	case g.Issuer == issuer:
		return g, nil
	case g.Issuer != "" && a.config.ClientID != "":
		return grant{}, fmt.Errorf(`the server now names the issuer %.200q, but "oauth.clientId" was used with %.200q: if you expect that, sign out and then in`, issuer, g.Issuer)
	}
	return grant{}, nil
}

func (a *Authorizer) scopesToRequest(s site, granted, stepUp []string) []string {
	scopes := a.config.Scopes
	if len(scopes) == 0 {
		scopes = s.scopes
	}
	// A step-up must not lose what was granted; any other sign-in may narrow a configured list.
	if len(stepUp) > 0 || len(a.config.Scopes) == 0 {
		scopes = union(granted, scopes, stepUp)
	}
	if slices.Contains(s.issuer.ScopesSupported, "offline_access") {
		return union(scopes, []string{"offline_access"})
	}
	return union(scopes)
}

// checkAnswer applies RFC 9207 first: not even an error is taken from another issuer.
func checkAnswer(answer url.Values, issuer *oauthex.AuthServerMeta) error {
	switch iss := answer.Get("iss"); {
	case iss != issuer.Issuer && answer.Has("iss"):
		return fmt.Errorf("the sign-in was answered by %.200q and not by the issuer %.200q, so it was discarded", iss, issuer.Issuer)
	case iss == "" && issuer.AuthorizationResponseIssParameterSupported:
		return errors.New("the answer to the sign-in does not name its issuer, as the issuer said it would, so it was discarded")
	case answer.Get("error") == "access_denied":
		return errors.New("the sign-in was declined")
	case answer.Has("error"):
		return fmt.Errorf("the issuer refused the sign-in: %.100q %.300q", answer.Get("error"), answer.Get("error_description"))
	case answer.Get("code") == "":
		return errors.New("the answer to the sign-in has no code")
	}
	return nil
}
