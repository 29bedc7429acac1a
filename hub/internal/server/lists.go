package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/transport"
)

const (
	// An announcement this soon after a listing may have been caused by it.
	echoWindow = 20 * time.Millisecond
	// A server is believed until this many listings in a row have shown no change,
	// and again once it has been quiet for a while.
	maxFruitless = 3
	quietSpell   = time.Second

	firstListPause = 100 * time.Millisecond
	maxListPause   = time.Minute
)

var listNames = [transport.ListKinds]string{"tools", "resources", "resource templates", "prompts"}

// A list is one of a connection's lists, and how far it can be trusted to be current.
type list struct {
	items    []json.RawMessage // the last good ones
	warnings []string
	err      error // of the latest listing
	expires  time.Time

	begun, due, scheduled, fetching bool
	wanted, covered                 int // the changes that requests wait for, and those that items reflect
	fruitless                       int
	pause                           time.Duration // before the next listing
	hurry                           chan struct{}
	listedAt, announcedAt           time.Time
}

// announcedLocked handles list_changed. Requests wait for the new list, unless
// the server has been crying wolf.
func (s *Server) announcedLocked(conn *connection, kind transport.ListKind) {
	l := &conn.lists[kind]
	if !l.begun {
		return
	}
	echo := l.fetching || time.Since(l.listedAt) < echoWindow
	if !echo && (len(s.traffic.open) > 0 || min(time.Since(l.announcedAt), time.Since(l.listedAt)) > quietSpell) {
		l.fruitless = 0
	}
	l.announcedAt = time.Now()
	believed := l.fruitless < maxFruitless
	if s.relistLocked(conn, kind, believed && !echo); believed && echo {
		l.wanted++
	}
	s.publishListsLocked(false)
}

// relistLocked has a list fetched: at once if it is awaited, else after its pause.
func (s *Server) relistLocked(conn *connection, kind transport.ListKind, awaited bool) {
	l := &conn.lists[kind]
	if l.due = true; awaited {
		l.wanted++
		signal(l.hurry)
	}
	if !l.scheduled {
		l.scheduled = true
		go s.keepListing(conn, kind)
	}
}

// keepListing fetches one list for as long as it is due. Each kind has its own
// turn, so that one which hangs holds up no other.
func (s *Server) keepListing(conn *connection, kind transport.ListKind) {
	l := &conn.lists[kind]
	for again := true; again; {
		s.mu.Lock()
		pause := time.Until(l.listedAt.Add(l.pause))
		s.mu.Unlock()
		select {
		case <-time.After(pause):
		case <-l.hurry:
		case <-conn.ctx.Done():
			return
		}
		timeout := s.terms().Timeout
		s.mu.Lock()
		covers, before := l.wanted, l.items
		if l.covered == 0 && kind == transport.Tools {
			timeout = 24 * time.Hour // the start has a limit of its own
		}
		l.due, l.fetching = false, true
		select {
		case <-l.hurry:
		default:
		}
		s.mu.Unlock()

		ctx, cancel := within(conn.ctx, timeout)
		fetched, err := conn.List(ctx, kind)
		if err != nil && ctx.Err() != nil {
			err = fmt.Errorf("no answer in %g s", timeout.Seconds())
		}
		cancel()
		differs := err == nil && !catalog.SameItems(before, fetched.Items)
		s.update(func() {
			s.listedLocked(conn, kind, fetched, differs, err)
			l.covered, l.scheduled, again = covers, l.due, l.due
			s.publishListsLocked(differs && s.conn == conn)
		})
	}
}

// listedLocked keeps the last good items when new ones cannot be had.
func (s *Server) listedLocked(conn *connection, kind transport.ListKind, fetched transport.List, differs bool, err error) {
	l := &conn.lists[kind]
	if l.fruitless++; differs || l.covered == 0 {
		l.fruitless = 0
	}
	l.fetching, l.err, l.listedAt, l.expires = false, err, time.Now(), time.Time{}
	l.pause = min(firstListPause<<min(max(l.fruitless-maxFruitless+1, 0), 10), maxListPause)
	if fetched.TTL > 0 {
		l.expires = l.listedAt.Add(fetched.TTL)
	}
	if differs {
		l.items = fetched.Items
	}
	if err != nil {
		// A model cannot ask for a tool that it has not heard of, so nothing else would try again.
		l.due = l.due || kind == transport.Tools && l.covered > 0 && !errors.Is(err, oauth.ErrSignInNeeded)
		fetched.Warnings = []string{fmt.Sprintf("Cannot list its %s, so the last list stands: %v", listNames[kind], err)}
	}
	if s.conn == conn && !isClosed(conn.Done()) && conn.ctx.Err() == nil {
		for _, text := range fetched.Warnings {
			for _, c := range s.callers {
				if !slices.Contains(l.warnings, text) {
					c.listener.Log(s.masked(warning(text)))
				}
			}
		}
		if err == nil && kind == transport.Tools && s.status.State == NeedsSignIn {
			s.status.State, s.status.Advice, s.status.SignedIn = Connected, "", true
		}
	}
	l.warnings = fetched.Warnings
}

// publishListsLocked brings the status into line with the connection's lists.
func (s *Server) publishListsLocked(itemsChanged bool) {
	conn := s.conn
	if conn == nil {
		return
	}
	tools := &conn.lists[transport.Tools]
	s.status.Stale, s.status.Expires = tools.covered < tools.wanted, time.Time{}
	for i := range conn.lists {
		if at := conn.lists[i].expires; !at.IsZero() && (s.status.Expires.IsZero() || at.Before(s.status.Expires)) {
			s.status.Expires = at
		}
	}
	if !itemsChanged {
		return
	}
	info := conn.Info()
	lists := &catalog.Lists{
		Legacy: info.Legacy, ProtocolVersion: info.ProtocolVersion, Instructions: s.masker.Mask(info.Instructions),
		Tools: tools.items, Resources: conn.lists[transport.Resources].items,
		Templates: conn.lists[transport.Templates].items, Prompts: conn.lists[transport.Prompts].items,
	}
	if conn.proven {
		lists.Fallback = conn.way
	}
	if !lists.Equal(s.status.Lists) {
		all := lists.All()
		s.status.Lists = lists
		s.status.ListsHoldSecret = slices.ContainsFunc(slices.Concat(all[:]...), func(raw json.RawMessage) bool {
			return s.masker.Mask(string(raw)) != string(raw)
		})
	}
}

// relistExpiredLocked fetches the lists that have outlived their ttlMs. That is
// no reason to poll, so it waits for someone to need them.
func (s *Server) relistExpiredLocked(conn *connection) {
	for kind := range transport.ListKind(transport.ListKinds) {
		if l := &conn.lists[kind]; !l.expires.IsZero() && time.Now().After(l.expires) {
			l.expires = time.Time{}
			s.relistLocked(conn, kind, true)
		}
	}
	s.publishListsLocked(false)
}

// awaitTools returns once the tools reflect every change that is known of.
func (s *Server) awaitTools(ctx context.Context, conn *connection) error {
	tools, wanted := &conn.lists[transport.Tools], 0
	s.update(func() {
		s.relistExpiredLocked(conn)
		if wanted = tools.wanted; tools.covered < wanted {
			signal(tools.hurry)
		}
	})
	return s.await(ctx, func() bool { return tools.covered >= wanted || s.conn != conn })
}
