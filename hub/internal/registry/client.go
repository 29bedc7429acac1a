// Package registry searches an MCP registry, and turns its listings into config
// entries. It saves nothing and runs nothing.
package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"
)

const (
	official = "https://registry.modelcontextprotocol.io"

	timeout       = 30 * time.Second
	pageSize      = 100
	maxPages      = 10
	maxReplyBytes = 8 << 20
	maxWords      = 4
	minWordLength = 3 // the official registry refuses a shorter search
	maxResults    = 50
)

// ErrNotListed says that the registry has no such server or version.
var ErrNotListed = errors.New("is not in the registry")

// Client speaks version 0.1 of the registry's API.
type Client struct {
	base *url.URL
	http *http.Client
}

// New takes a registry's address, with or without the API's own path. Empty
// means the official one.
func New(address string, client *http.Client) (*Client, error) {
	base, err := url.Parse(cmp.Or(strings.TrimSpace(address), official))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" {
		return nil, errors.New("the registry's address must begin with http:// or https://")
	}
	base.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/servers"), "/v0.1")
	return &Client{base, client}, nil
}

// Listing is one version of a server.
type Listing struct {
	Server struct {
		Name, Title, Description, Version string
		Repository                        struct{ URL string }
		Packages                          []pack
		Remotes                           []remote
	}
	Meta struct {
		Official struct{ Status string } `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

// Deprecated reports whether its publisher advises against it.
func (l *Listing) Deprecated() bool { return l.Meta.Official.Status == "deprecated" }

func (l *Listing) exists() bool { return l.Server.Name != "" && l.Meta.Official.Status != "deleted" }

// Get returns one version of a server. An empty version means the latest.
func (c *Client) Get(ctx context.Context, name, version string) (*Listing, error) {
	var listing Listing
	err := c.get(ctx, "/"+url.PathEscape(name)+"/versions/"+url.QueryEscape(cmp.Or(version, "latest")), nil, &listing)
	if errors.Is(err, errNotFound) || err == nil && !listing.exists() {
		return nil, fmt.Errorf("%s %w", strings.TrimSpace(name+" "+version), ErrNotListed)
	}
	return &listing, err
}

// Search returns the latest versions of the servers that best fit the words. A
// registry only matches one piece of a name, so each word is asked for by itself.
func (c *Client) Search(ctx context.Context, query string) ([]*Listing, error) {
	words := strings.Fields(strings.ToLower(query))
	asked := slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return utf8.RuneCountInString(word) < minWordLength || len(words) > 1 && (word == "mcp" || word == "server")
	})
	asked = asked[:min(len(asked), maxWords)]
	if len(asked) == 0 {
		return nil, fmt.Errorf("give a word of the server's name, of %d letters or more", minWordLength)
	}
	pages := make([][]*Listing, len(asked))
	group, ctx := errgroup.WithContext(ctx)
	for i, word := range asked {
		group.Go(func() (err error) {
			pages[i], err = c.list(ctx, word)
			// A word such as "github" is in more names than we read, so ask where it tells most.
			for _, piece := range []string{"/" + word, "." + word + "/"} {
				if err == nil && len(pages[i]) > (maxPages-1)*pageSize {
					var more []*Listing
					more, err = c.list(ctx, piece)
					pages[i] = append(pages[i], more...)
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	scores := map[string]int{}
	found := slices.DeleteFunc(slices.Concat(pages...), func(l *Listing) bool {
		_, seen := scores[l.Server.Name]
		scores[l.Server.Name] = l.score(words)
		return seen || scores[l.Server.Name] <= 0
	})
	slices.SortStableFunc(found, func(a, b *Listing) int { return scores[b.Server.Name] - scores[a.Server.Name] })
	return found[:min(len(found), maxResults)], nil
}

// score puts first those that have all the words, and then those that are named by them.
func (l *Listing) score(words []string) (score int) {
	name := strings.ToLower(l.Server.Name)
	// Most names begin so, whatever they have to do with GitHub.
	telling := strings.TrimPrefix(name, "io.github.")
	for _, word := range words {
		if strings.Contains(name, "."+word+"/") { // its maker's own
			score += 3
		}
		switch {
		case word == name || word == strings.ToLower(l.SuggestedName()):
			score += 14
		case strings.Contains(telling, word):
			score += 12
		case strings.Contains(strings.ToLower(l.Server.Title+" "+l.Server.Description), word):
			score += 10
		case strings.Contains(name, word):
			score += 2
		}
	}
	if l.Deprecated() && score > 0 {
		score--
	}
	return score
}

func (c *Client) list(ctx context.Context, word string) (listings []*Listing, err error) {
	query := url.Values{"search": {word}, "version": {"latest"}, "limit": {fmt.Sprint(pageSize)}}
	for range maxPages {
		var page struct {
			Servers  []json.RawMessage
			Metadata struct{ NextCursor string }
		}
		if err := c.get(ctx, "", query, &page); err != nil {
			return nil, err
		}
		for _, raw := range page.Servers {
			if listing := new(Listing); json.Unmarshal(raw, listing) == nil && listing.exists() {
				listings = append(listings, listing)
			}
		}
		// A page may be empty and still not be the last.
		next := page.Metadata.NextCursor
		if next == "" || next == query.Get("cursor") {
			break
		}
		query.Set("cursor", next)
	}
	return listings, nil
}

var errNotFound = errors.New("it answered 404 Not Found: check the registry's address")

func (c *Client) get(ctx context.Context, escapedPath string, query url.Values, into any) (err error) {
	defer func() {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // without the address, which may hold a password
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = errors.New("it did not answer in time")
		}
		if err != nil {
			err = fmt.Errorf("the registry at %s failed: %w", c.base.Host, err)
		}
	}()
	if _, limited := ctx.Deadline(); !limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	address := *c.base
	address.RawPath = c.base.EscapedPath() + "/v0.1/servers" + escapedPath
	if address.Path, err = url.PathUnescape(address.RawPath); err != nil {
		return err
	}
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusNotFound:
		return errNotFound
	case response.StatusCode != http.StatusOK:
		var problem struct{ Error, Detail string }
		_ = json.Unmarshal(body, &problem) // a proxy's page says nothing of use
		return fmt.Errorf("it answered %.300s", strings.TrimSpace(response.Status+" "+problem.Error+problem.Detail))
	case len(body) > maxReplyBytes:
		return fmt.Errorf("its reply is over the limit of %d MB", maxReplyBytes>>20)
	case json.Unmarshal(body, into) != nil:
		return errors.New("its reply is not that of an MCP registry: check the registry's address")
	}
	return nil
}
