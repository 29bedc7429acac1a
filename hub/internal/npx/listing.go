package npx

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"time"
)

const listingTimeout = 3 * time.Second

// A listing identifies what a registry offers of a package. While that stays the
// same, npm would choose the same version, and need not be started to say so.
type listing struct{ ETag, Digest string }

// fetchListing sends no credentials, so it returns the zero listing for a private
// package. If the registry is out of reach, nothing is new, and it returns known.
func (r *resolver) fetchListing(ctx context.Context, known listing) listing {
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.settings.Listing, nil)
	if err != nil || r.settings.Listing == "" {
		return listing{}
	}
	request.Header.Set("Accept", "application/vnd.npm.install-v1+json, application/json")
	if known.ETag != "" {
		request.Header.Set("If-None-Match", known.ETag)
	}
	client := http.Client{Transport: &http.Transport{Proxy: r.npx.Proxy, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return known
	}
	defer response.Body.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, response.Body)
	switch status := response.StatusCode; {
	case err != nil, status == http.StatusNotModified, status >= http.StatusInternalServerError:
		return known
	case status != http.StatusOK:
		return listing{}
	}
	return listing{response.Header.Get("ETag"), hex.EncodeToString(sum.Sum(nil))}
}
