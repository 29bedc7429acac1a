package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/neterr"
)

const revokeTimeout = 3 * time.Second

// ErrNotRevoked is wrapped by the error of a Logout that has removed the sign-in here, but not at the issuer.
var ErrNotRevoked = errors.New("you are signed out here, but the token was not revoked")

// Logout forgets the sign-in in every process and asks the issuer to revoke it. See [ErrNotRevoked].
func (a *Authorizer) Logout(ctx context.Context) (err error) {
	// A refresh that is under way changes the token to revoke. A suspended one must not hold up the sign-out.
	g, _ := a.load()
	waiting, cancel := context.WithTimeout(ctx, revokeTimeout)
	defer cancel()
	if unlock, err := a.lockRefresh(waiting, g); err == nil {
		defer unlock()
	}
	g, _ = a.load() // an unreadable grant is removed all the same
	if _, found, unreadable := a.opts.Secrets.Get(a.unnamedKey); found || unreadable != nil {
		err = a.save(ctx, grant{}) // or else migrate would sign it in, perhaps as another account
	} else {
		err = a.opts.Secrets.Delete(ctx, a.key)
	}
	if err != nil {
		return fmt.Errorf("cannot remove the sign-in: %w", err)
	}
	err = a.updateNotes(ctx, (*notes).forgetRefusals)
	if err := a.revoke(ctx, g); err != nil {
		return fmt.Errorf("%w: %w. It works until it expires, unless you revoke it in your account at %.200s",
			ErrNotRevoked, err, g.Issuer)
	}
	return err
}

// revoke follows RFC 7009, if the issuer offers it.
func (a *Authorizer) revoke(ctx context.Context, g grant) error {
	if g.AccessToken == "" || !isSecure(g.RevocationURL) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, revokeTimeout)
	defer cancel()
	form, secret := url.Values{"token": {cmp.Or(g.RefreshToken, g.AccessToken)}}, a.secretOf(g.Client)
	proof, _ := a.assertion(g)
	maps.Copy(form, proof)
	if !g.Client.BasicAuth {
		form.Set("client_id", g.Client.ID)
		if secret != "" {
			form.Set("client_secret", secret)
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if g.Client.BasicAuth {
		req.SetBasicAuth(url.QueryEscape(g.Client.ID), url.QueryEscape(secret))
	}
	resp, err := a.http.Do(req)
	if err != nil {
		return neterr.Explain(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		return nil
	}
	var answer struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxMetadataBytes)).Decode(&answer) // the status may be all there is
	return errors.New(describeAnswer(resp.StatusCode, answer.Code, answer.Description, secret, form))
}
