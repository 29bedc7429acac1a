package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/transport"
)

const (
	// Some servers announce changes without end, so each list has a rate limit.
	listBurst    = 10
	listInterval = 2 * time.Second

	// otherListsTimeout is how long the other lists may hold up the tools at a start.
	otherListsTimeout = 2 * time.Second

	olderRevisionAdvice = `If it lists them only under an older revision, set "protocolVersion" to "2025-11-25"`
)

var listNames = [transport.ListKinds]string{"tools", "resources", "resource templates", "prompts"}

// A list is one of a session's lists, and how current it is.
type list struct {
	items    []json.RawMessage // the last good ones
	warnings []string
	err      error // of the latest listing
	expires  time.Time
	limiter  *rate.Limiter

	begun, listed    bool
	due, fetching    bool
	changes, covered int // the changes that requests wait for, and those that items reflect
}

func newList(known []json.RawMessage) list {
	return list{items: known, limiter: rate.NewLimiter(rate.Every(listInterval), listBurst)}
}

// listAll fails only if the tools cannot be had. Another list that is late follows when it comes.
func (s *Session) listAll(ctx context.Context) error {
	s.update(func() {
		for kind := range transport.ListKind(transport.ListKinds) {
			s.lists[kind].begun = true
			s.relistLocked(kind)
		}
	})
	var listErr error
	toolsListed := func() bool {
		listErr = s.lists[transport.Tools].err
		return s.lists[transport.Tools].listed
	}
	if s.await(ctx, toolsListed) != nil {
		listErr = errors.New("there was no answer")
	}
	mayNeedOlder := ctx.Err() != nil || !transport.MayHaveRun(listErr) && !errors.Is(listErr, oauth.ErrSignInNeeded)
	if listErr != nil && mayNeedOlder && !s.conn.Info().Legacy {
		return fmt.Errorf("listing tools: %w. %s", listErr, olderRevisionAdvice)
	}
	if listErr != nil {
		return fmt.Errorf("listing tools: %w", listErr)
	}
	ctx, cancel := WithTimeout(ctx, otherListsTimeout)
	defer cancel()
	_ = s.await(ctx, func() bool { return !slices.ContainsFunc(s.lists[:], func(l list) bool { return !l.listed }) })
	return nil
}

// listsChanged handles list_changed.
func (s *Session) listsChanged(kinds ...transport.ListKind) {
	s.update(func() {
		for _, kind := range kinds {
			if s.lists[kind].begun {
				s.relistLocked(kind)
			}
		}
		s.publishListsLocked(false)
	})
}

// relistLocked has a list fetched. Requests wait for it, unless it is over its rate limit.
func (s *Session) relistLocked(kind transport.ListKind) {
	l := &s.lists[kind]
	l.due = true
	if l.limiter.Tokens() >= 1 {
		l.changes++
	}
	if !l.fetching {
		l.fetching = true
		go s.fetchWhileDue(kind)
	}
}

// fetchWhileDue runs for each kind of list by itself, so that one which hangs holds up no other.
func (s *Session) fetchWhileDue(kind transport.ListKind) {
	l := &s.lists[kind]
	for again := true; again && l.limiter.Wait(s.ctx) == nil; {
		s.mu.Lock()
		covers, before, timeout := l.changes, l.items, s.options.Timeout
		if !l.listed && kind == transport.Tools {
			timeout = 24 * time.Hour // the start has a timeout of its own
		}
		l.due = false
		s.mu.Unlock()

		ctx, cancel := WithTimeout(s.ctx, timeout)
		fetched, err := s.conn.List(ctx, kind)
		if err != nil && ctx.Err() != nil {
			err = fmt.Errorf("no answer in %g s", timeout.Seconds())
		}
		cancel()
		differs := err == nil && !catalog.SameItems(before, fetched.Items)
		s.update(func() {
			if differs {
				l.items = fetched.Items
			}
			s.listedLocked(kind, fetched, err)
			l.covered, l.fetching, again = covers, l.due, l.due
			s.publishListsLocked(differs)
		})
	}
}

func (s *Session) listedLocked(kind transport.ListKind, fetched transport.List, err error) {
	l := &s.lists[kind]
	switch {
	case err != nil && (isClosed(s.conn.Done()) || s.ctx.Err() != nil): // the session's end says why
	case err != nil:
		// A model cannot ask for a tool that it has not heard of, so nothing else would try again.
		l.due = l.due || kind == transport.Tools && l.listed && !errors.Is(err, oauth.ErrSignInNeeded)
		l.warnings = []string{fmt.Sprintf("Cannot list its %s, so the last list is kept: %v", listNames[kind], err)}
	case kind == transport.Tools && s.status.SignInNeeded != nil:
		s.status.SignInNeeded, l.warnings = nil, fetched.Warnings
	default:
		l.warnings = fetched.Warnings
	}
	l.listed, l.err, l.expires = true, err, time.Time{}
	if fetched.TTL > 0 {
		l.expires = time.Now().Add(fetched.TTL)
	}
}

// publishListsLocked brings the status into line with the lists.
func (s *Session) publishListsLocked(itemsChanged bool) {
	if !s.status.Connected {
		return
	}
	warnings := slices.Clone(s.notices)
	s.status.Expires = time.Time{}
	for _, l := range s.lists {
		if !l.expires.IsZero() && (s.status.Expires.IsZero() || l.expires.Before(s.status.Expires)) {
			s.status.Expires = l.expires
		}
		for _, warning := range l.warnings {
			warnings = append(warnings, strings.ReplaceAll(s.masker.Mask(warning), "\n", " "))
		}
	}
	tools := &s.lists[transport.Tools]
	s.status.Stale, s.status.Warnings = tools.covered < tools.changes, strings.Join(warnings, "\n")
	if !itemsChanged {
		return
	}
	info := s.conn.Info()
	s.status.Lists = &catalog.Lists{
		Legacy: info.Legacy, ProtocolVersion: info.ProtocolVersion, Instructions: s.masker.Mask(info.Instructions),
		Tools: tools.items, Resources: s.lists[transport.Resources].items,
		Templates: s.lists[transport.Templates].items, Prompts: s.lists[transport.Prompts].items,
	}
	all := s.status.Lists.All()
	s.status.ListsHoldSecret = slices.ContainsFunc(slices.Concat(all[:]...), func(raw json.RawMessage) bool {
		return s.masker.Mask(string(raw)) != string(raw)
	})
}

// awaitTools returns once the tools reflect every change that is known. A list
// that has outlived its ttlMs is fetched only here, when someone needs it.
func (s *Session) awaitTools(ctx context.Context) error {
	tools, changes := &s.lists[transport.Tools], 0
	s.update(func() {
		for kind := range transport.ListKind(transport.ListKinds) {
			if l := &s.lists[kind]; !l.expires.IsZero() && time.Now().After(l.expires) {
				l.expires = time.Time{}
				s.relistLocked(kind)
			}
		}
		s.publishListsLocked(false)
		changes = tools.changes
	})
	return s.await(ctx, func() bool { return tools.covered >= changes })
}

// retryAfterSignIn finds out, by listing the tools, whether a server that asked for a sign-in still does.
func (s *Session) retryAfterSignIn() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status.SignInNeeded != nil {
		s.relistLocked(transport.Tools)
		s.syncSubscriptionsLocked()
	}
}
