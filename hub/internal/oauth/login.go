package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

const (
	loginTimeout  = 5 * time.Minute
	notesInterval = 50 * time.Millisecond
	offlineAccess = "offline_access"
)

var errLoginExpired = errors.New("the sign-in was not finished within 5 minutes: try again")

// Browser is the user's web browser, which may be on another machine.
type Browser interface {
	// Open shows an http or https URL.
	Open(ctx context.Context, url string) error
	// External returns the address at which that browser reaches loopbackURL.
	External(ctx context.Context, loopbackURL string) (string, error)
}

// Login has the user sign in through b. An attempt that is under way in any
// process gives way, as its page may be long closed, and shares this one's outcome.
func (a *Authorizer) Login(ctx context.Context, b Browser) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, errLoginExpired)
	defer cancel()
	var begun notes
	err := a.updateNotes(ctx, func(n *notes) {
		n.Failed = n.Failed || n.Ended != n.Begun
		n.Begun++
		begun = *n
	})
	if err != nil {
		return fmt.Errorf("cannot begin the sign-in: %w", err)
	}
	replaced := func(n notes) bool { return n.Begun > begun.Begun }

	attempt, cancelAttempt := context.WithCancel(ctx)
	go func() {
		defer cancelAttempt()
		a.awaitNotes(attempt, replaced)
	}()
	err = a.signIn(attempt, b, begun)
	cancelAttempt()

	if err != nil && replaced(a.readNotes()) {
		switch last := a.awaitNotes(ctx, func(n notes) bool { return n.Ended == n.Begun }); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case last.Failed:
			return errors.New(cmp.Or(last.Reason, "the sign-in did not succeed"))
		}
		return nil
	}
	reason := ""
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		reason = a.opts.Masker.Mask(err.Error())
		reason = strings.Replace(reason, context.Canceled.Error(), "the sign-in was cancelled", 1)
	}
	// Without the note, the next attempt merely registers anew.
	_ = a.updateNotes(context.WithoutCancel(ctx), func(n *notes) {
		if !replaced(*n) {
			n.Ended, n.Failed, n.Reason = n.Begun, err != nil, reason
		}
		if err == nil {
			n.forgetRefusals()
		}
	})
	return err
}

func (a *Authorizer) awaitNotes(ctx context.Context, ready func(notes) bool) notes {
	for tick := time.Tick(notesInterval); ; {
		if n := a.readNotes(); ready(n) || ctx.Err() != nil {
			return n
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

func (a *Authorizer) signIn(ctx context.Context, b Browser, n notes) (err error) {
	// The attempt that gives way should first free its port. If it is suspended, another port may do.
	if unlock, err := a.opts.State.LockBriefly(ctx, a.key+"-login"); err == nil {
		defer unlock()
	}
	var g grant
	if a.unattended() {
		g, _ = a.load()
		g, err = a.clientGrant(ctx, g)
	} else {
		g, err = a.userGrant(ctx, b, n)
	}
	if err != nil {
		return err
	}
	return a.save(ctx, g)
}

func newGrant(s discovery) grant {
	return grant{
		ID:            rand.Text(),
		Issuer:        s.issuer.Issuer,
		Resource:      s.resource,
		TokenURL:      s.issuer.TokenEndpoint,
		RevocationURL: s.issuer.RevocationEndpoint,
	}
}

func (a *Authorizer) userGrant(ctx context.Context, b Browser, n notes) (grant, error) {
	s, err := a.discover(ctx)
	if err != nil {
		return grant{}, err
	}
	earlier, err := a.earlierGrant(s.issuer.Issuer)
	if err != nil {
		return grant{}, err
	}
	if n.Failed {
		// An issuer that has forgotten a client tells only the browser.
		earlier.Client = client{}
	}
	cb, err := a.openCallback(ctx, b, earlier.Client.Port)
	if err != nil {
		return grant{}, err
	}
	defer cb.close()

	g := newGrant(s)
	g.Scopes = a.scopesToRequest(s, earlier.Scopes, n.StepUp)
	needed := client{RedirectURL: cb.redirectURL, Port: cb.port, Scopes: g.Scopes}
	if g.Client, err = a.chooseClient(ctx, s, earlier.Client, needed); err != nil {
		return g, err
	}
	verifier := oauth2.GenerateVerifier()
	answer, err := cb.visit(ctx, b, a.signInURL(s, g, cb, verifier))
	if err != nil {
		return g, err
	}
	if err := checkAnswer(answer, s.issuer); err != nil {
		return g, err
	}
	form := url.Values{
		"grant_type":    {"authorization_code"},
		"code":          {answer.Get("code")},
		"code_verifier": {verifier},
		"redirect_uri":  {cb.redirectURL},
	}
	if err := a.requestToken(ctx, &g, form); err != nil {
		return g, fmt.Errorf("cannot get a token for the sign-in: %w", err)
	}
	return g, nil
}

func (a *Authorizer) signInURL(s discovery, g grant, cb *callback, verifier string) string {
	var params []oauth2.AuthCodeOption
	for name, value := range a.config.AuthorizationParams {
		params = append(params, oauth2.SetAuthURLParam(name, value))
	}
	if a.sendsResource() {
		params = append(params, oauth2.SetAuthURLParam("resource", g.Resource))
	}
	flow := oauth2.Config{
		ClientID:    g.Client.ID,
		RedirectURL: cb.redirectURL,
		Scopes:      g.Scopes,
		Endpoint:    oauth2.Endpoint{AuthURL: s.issuer.AuthorizationEndpoint},
	}
	return flow.AuthCodeURL(cb.state, append(params, oauth2.S256ChallengeOption(verifier))...)
}

// earlierGrant returns what may be carried over to a sign-in with issuer.
func (a *Authorizer) earlierGrant(issuer string) (grant, error) {
	g, _ := a.load() // signing in replaces an unreadable grant
	switch {
	case g.Issuer == issuer:
		return g, nil
	case g.Issuer != "" && a.config.ClientID != "" && a.config.MetadataURL == "":
		const problem = `the server now names the issuer %.200q, but "oauth.clientId" was used with %.200q`
		return grant{}, fmt.Errorf(problem+": if you expect that, sign out and then in", issuer, g.Issuer)
	}
	return grant{}, nil
}

func (a *Authorizer) scopesToRequest(s discovery, granted, stepUp []string) []string {
	scopes := a.config.Scopes
	if len(scopes) == 0 {
		scopes = s.scopes
	}
	// A step-up must not lose what was granted; any other sign-in may narrow a configured list.
	if len(stepUp) > 0 || len(a.config.Scopes) == 0 {
		scopes = union(granted, scopes, stepUp)
	}
	switch offline := a.config.OfflineAccess; {
	case offline != nil && !*offline:
		return slices.DeleteFunc(union(scopes), func(scope string) bool { return scope == offlineAccess })
	case offline != nil || slices.Contains(s.issuer.ScopesSupported, offlineAccess):
		return union(scopes, []string{offlineAccess})
	}
	return union(scopes)
}

// checkAnswer applies RFC 9207 first: not even an error is taken from another issuer.
func checkAnswer(answer url.Values, issuer *issuerMetadata) error {
	said := quoteError(answer.Get("error"), answer.Get("error_description"))
	switch iss := answer.Get("iss"); {
	case answer.Has("iss") && !namesIssuer(iss, issuer.Issuer):
		const problem = "the sign-in was answered by %.200q and not by the issuer %.200q, so it was discarded"
		return fmt.Errorf(problem, iss, issuer.Issuer)
	case iss == "" && issuer.AuthorizationResponseIssParameterSupported:
		const problem = "the answer to the sign-in does not name its issuer, as the issuer said it would"
		return errors.New(problem + ", so it was discarded")
	case answer.Get("error") == "access_denied":
		return fmt.Errorf("the sign-in was declined: %s", said)
	case answer.Has("error"):
		return fmt.Errorf("the issuer refused the sign-in: %s", said)
	case answer.Get("code") == "":
		return errors.New("the answer to the sign-in has no code")
	}
	return nil
}

// namesIssuer allows for the {tenantid} placeholder in the name of an issuer with many tenants.
func namesIssuer(iss, issuer string) bool {
	pattern := strings.Replace(regexp.QuoteMeta(issuer), regexp.QuoteMeta("/{tenantid}"), `/[\w.-]+`, 1)
	matched, _ := regexp.MatchString("^"+pattern+"$", iss)
	return matched
}
