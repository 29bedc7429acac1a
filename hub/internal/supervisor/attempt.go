package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/share"
)

const defaultLinger = 300 * time.Second

// An attempt is one session, from its start until its processes are gone.
type attempt struct {
	ctx     context.Context
	cancel  context.CancelFunc
	release share.Release // set before cancel
	began   time.Time

	conn    connection // nil until it is open
	changed <-chan struct{}
}

func (sup *supervisor) start() {
	a := &attempt{began: time.Now()}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	sup.attempt, sup.dirty = a, true
	sup.demanded, sup.resting, sup.retryAt, sup.notBefore = false, false, time.Time{}, time.Time{}
	// A server that is down keeps its state and its error until it is up.
	if sup.state == api.StateIdle {
		sup.state = api.StateConnecting
	}
	req := connectRequest{entry: sup.entry, options: sup.options(), listener: sup.listener(), warn: sup.warn}
	if sup.listing != nil {
		req.known = sup.listing.Lists
	}
	launch := sup.launch
	sup.sessions.add(&sup.set.workers, func() { sup.hold(a, req, launch) })
}

// hold opens an attempt's session, and closes it when the attempt ends. It runs off the supervisor's goroutine.
func (sup *supervisor) hold(a *attempt, req connectRequest, launch *launch) {
	if a.ctx.Err() != nil {
		return
	}
	spec, err := sup.set.expand(req.entry, launch.addToken)
	expanded, detected := expansionOf(spec, err), ""
	launch.addKeys(spec.Launch.Keys)
	if err == nil && req.entry.DetectType {
		detected, _ = spec.DetectType(a.ctx) // the connection says why a server cannot be reached
		spec.Launch.Type = cmp.Or(detected, spec.Launch.Type)
	}
	var conn connection
	if err == nil {
		req.spec, req.spec.Known = spec, req.known
		conn, err = sup.set.connect(a.ctx, req)
	}
	sup.do(func() {
		if sup.attempt != a {
			return
		}
		sup.expanded, sup.detectedType, sup.missingSecret, sup.dirty = expanded, detected, "", true
		if err != nil {
			sup.stopAttempt(share.Unused)
			sup.expansionFailed(err)
			return
		}
		a.conn = conn
		sup.sendOptions() // they may have changed meanwhile
	})
	if err == nil {
		<-a.ctx.Done()
		conn.Close(a.release)
	}
}

func (sup *supervisor) stopAttempt(release share.Release) {
	if a := sup.attempt; a != nil {
		a.release = release
		a.cancel()
	}
	sup.attempt, sup.status, sup.dirty = nil, server.Status{}, true
}

// readStatus takes in what the session has to report.
func (sup *supervisor) readStatus() {
	a := sup.attempt
	if a == nil || a.conn == nil {
		return
	}
	var status server.Status
	status, a.changed = a.conn.Status()
	before := sup.status
	if sameStatus(status, before) {
		return
	}
	sup.status, sup.dirty = status, true
	if status.Lists != nil && (sup.listing == nil || !status.Lists.Equal(sup.listing.Lists)) {
		sup.listing = catalog.Parse(status.Lists)
		sup.saveLists()
	}
	if status.Connected && !before.Connected {
		sup.everConnected = true
		sup.usage.add(0)
		sup.log(api.LevelInfo, describeConnection(status))
	}
	for warning := range strings.SplitSeq(status.Warnings, "\n") {
		if !strings.Contains(before.Warnings, warning) {
			sup.warn(warning)
		}
	}
	switch {
	case status.Err != nil:
		sup.stopAttempt(share.Unused)
		sup.sessionEnded(status, time.Since(a.began))
	case status.SignInNeeded != nil:
		sup.state, sup.problem = api.StateNeedsSignIn, sup.signInProblem(status.SignInNeeded)
	case status.Connected:
		sup.state, sup.problem = api.StateConnected, api.Error{}
	case sup.state == api.StateConnecting:
		sup.problem = api.Error{Message: status.Progress}
	}
}

// sameStatus ignores what no view shows.
func sameStatus(a, b server.Status) bool {
	a.Worked, a.Stale, a.Expires = b.Worked, b.Stale, b.Expires
	return a == b
}

func describeConnection(status server.Status) string {
	peer := status.Peer
	if status.Pid != 0 {
		peer += fmt.Sprintf(" (process %d)", status.Pid)
	}
	lists := cmp.Or(status.Lists, &catalog.Lists{})
	return fmt.Sprintf("Connected to %s with protocol %s; %d tools.", peer, lists.ProtocolVersion, len(lists.Tools))
}

// options are the part of the entry that applies without a restart.
func (sup *supervisor) options() share.Options {
	entry, linger := sup.entry, defaultLinger
	if entry.Linger != nil {
		linger = seconds(*entry.Linger)
	}
	if entry.IdleTimeout > 0 {
		linger = min(linger, seconds(entry.IdleTimeout))
	}
	return share.Options{Linger: linger, Watch: entry.WatchedPaths(entry.Vars), Options: server.Options{
		StartTimeout: seconds(entry.StartTimeout), Timeout: seconds(entry.Timeout),
		MaxConcurrent: entry.MaxConcurrentCalls, Subscribed: slices.Collect(maps.Keys(sup.subscribers)),
	}}
}

func (sup *supervisor) sendOptions() {
	if a := sup.attempt; a != nil && a.conn != nil {
		a.conn.SetOptions(sup.options())
	}
}

func (sup *supervisor) listener() server.Listener {
	host, name := sup.set.Host, sup.ref.Name
	var trace func(string)
	if launch := sup.launch; host.OnMessage != nil {
		trace = func(line string) { host.OnMessage(name, launch.mask(line)) }
	}
	return server.Listener{
		Log: sup.log, Trace: trace,
		ResourceUpdated: func(uri string) {
			if host.OnResourceUpdated != nil {
				host.OnResourceUpdated(name, uri)
			}
		},
		Elicit: func(ctx context.Context, params json.RawMessage, open []*server.Request) (json.RawMessage, error) {
			if len(open) == 1 && open[0].Elicit != nil {
				return open[0].Elicit(ctx, params)
			}
			return sup.set.Elicitor(name, "", nil)(ctx, params)
		},
	}
}

// Elicitor shows a server's elicitations through own, or else through the host. With neither, it declines them.
func (s *Set) Elicitor(name, executionID string, own api.ElicitFunc) server.ElicitFunc {
	if own == nil {
		own = s.Host.Elicit
	}
	return func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
		if own == nil {
			return server.Declined, nil
		}
		return own(ctx, api.Elicitation{Server: name, ExecutionID: executionID, Params: params})
	}
}
