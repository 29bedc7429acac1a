package supervisor

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/share"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// A supervisor is the goroutine that owns one entry. It never waits for a
// server, a file or a person: such work goes to its two queues.
type supervisor struct {
	set     *Set
	ref     api.ServerRef
	pins    *policy.Pins
	journal journal
	usage   usage
	view    atomic.Pointer[Server]

	inbox   chan func()
	refresh chan struct{} // its error history has changed
	done    chan struct{}

	envWatch, sourceWatch workspace.Watch // used by Set.apply alone

	// The rest belongs to the goroutine.
	entryConfig
	schedule
	launch      *launch  // nil unless the entry may run
	attempt     *attempt // nil unless it is starting or running
	subscribers map[string]int
	sessions    queue // so that one process is gone before the next starts
	saves       queue
	dirty       bool // the view is out of date
	ended       bool
}

// entryConfig is what goes down to a supervisor.
type entryConfig struct {
	entry   *workspace.Entry
	rules   *rules.Set
	listing *catalog.Listing // the cached lists, until the server has given its own
}

// A queue runs steps in the background, one after another.
type queue struct{ last chan struct{} }

func (q *queue) add(workers *sync.WaitGroup, step func()) {
	previous, done := q.last, make(chan struct{})
	q.last = done
	workers.Go(func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		step()
	})
}

func (s *Set) newSupervisor(entry *workspace.Entry) *supervisor {
	sup := &supervisor{
		set: s, ref: entry.Ref, subscribers: map[string]int{},
		inbox: make(chan func()), refresh: make(chan struct{}, 1), done: make(chan struct{}),
	}
	sup.pins = policy.OpenPins(s.State, entry.Path, entry.Ref.Name, func() { sup.do(func() { sup.dirty = true }) })
	s.workers.Go(sup.run)
	return sup
}

func (sup *supervisor) run() {
	defer close(sup.done)
	for !sup.ended {
		var statusChanged <-chan struct{}
		if sup.attempt != nil {
			statusChanged = sup.attempt.changed
		}
		select {
		case step := <-sup.inbox:
			step()
			continue
		case <-sup.refresh:
			sup.dirty = true
		case <-statusChanged:
		case <-sup.timer():
		}
		sup.reconcile()
	}
}

// do runs a step on the goroutine, and returns once the view shows its effect.
// It does nothing if the supervisor has ended.
func (sup *supervisor) do(step func()) {
	finished := make(chan struct{})
	select {
	case sup.inbox <- func() {
		defer close(finished)
		sup.readStatus()
		step()
		sup.reconcile()
	}:
		<-finished
	case <-sup.done:
	}
}

// reconcile takes in the session's status, does whatever is due, and publishes the view.
func (sup *supervisor) reconcile() {
	sup.readStatus()
	sup.stopIfIdle()
	if sup.startIsDue() {
		sup.start()
	}
	select {
	case <-sup.refresh:
	default:
		if !sup.dirty {
			return
		}
	}
	sup.dirty = false
	view := sup.buildView()
	sup.pinNewTools(view)
	view.saved = sup.saves.last
	if previous := sup.view.Swap(view); previous != nil {
		close(previous.superseded)
	}
	sup.set.changed()
}

// readConfig does the I/O for a new version of the entry. It returns nil if nothing has changed.
func (sup *supervisor) readConfig(entry *workspace.Entry, secretsChanged bool) *entryConfig {
	old := sup.view.Load()
	rulesChanged := secretsChanged && rules.Mention(entry.AllRules, "${secret:")
	if old != nil && !rulesChanged && reflect.DeepEqual(old.Entry, entry) {
		return nil
	}
	next := &entryConfig{entry: entry, rules: entry.RuleSet(sup.set.readSecret)}
	keepsLaunch := old != nil && old.MayRun() && sameLaunch(old.Entry, entry)
	if entry.Blocked == "" && !keepsLaunch {
		next.listing = catalog.Parse(sup.set.cacheOf(entry).Read())
	}
	return next
}

// configure applies a new version of the entry. The server keeps running if it is launched as before.
func (sup *supervisor) configure(next entryConfig, release share.Release) {
	sup.dirty = true
	if sup.launch == nil || next.entry.Blocked != "" || !sup.launches(next.entry) {
		sup.stopLaunch(release)
		sup.entryConfig, sup.schedule = next, schedule{state: api.StateIdle}
		if next.entry.Blocked == "" {
			sup.launch = &launch{}
		}
		return
	}
	moved := sup.entry.LaunchID != next.entry.LaunchID
	retry := next.entry.StartTimeout > sup.entry.StartTimeout && sup.state != api.StateIdle && !sup.status.Connected
	sup.entry, sup.rules = next.entry, next.rules
	if retry {
		sup.restart(share.Outdated)
	}
	if moved && sup.listing != nil {
		sup.saveLists()
	}
	sup.sendOptions()
}

// launches reports whether the running server is the one that entry describes. Saving a detected type changes nothing.
func (sup *supervisor) launches(entry *workspace.Entry) bool {
	settled := entry.Type == sup.detectedType && entry.SameLaunch(sup.entry.Entry) && entry.Roots == sup.entry.Roots
	return sameLaunch(sup.entry, entry) || settled && slices.Equal(entry.Untrusted, sup.entry.Untrusted)
}

func sameLaunch(a, b *workspace.Entry) bool {
	return a.LaunchID == b.LaunchID && slices.Equal(a.Untrusted, b.Untrusted)
}

func (sup *supervisor) restart(release share.Release) {
	if sup.launch != nil {
		sup.stopAttempt(release)
		sup.launch, sup.schedule = &launch{}, schedule{state: api.StateIdle, demanded: true}
	}
}

func (sup *supervisor) stopLaunch(release share.Release) {
	sup.stopAttempt(release)
	// A shared server may linger from another client, or from an earlier command.
	if entry := sup.entry; sup.launch != nil && entry.IsShared && release == share.Outdated {
		sup.sessions.add(&sup.set.workers, func() { sup.set.retire(entry) })
	}
	sup.launch = nil
}

func (sup *supervisor) end(release share.Release) {
	sup.stopLaunch(release)
	sup.ended, sup.dirty = true, true
}

// watchFiles follows the files that an entry names. Nil ends that.
func (sup *supervisor) watchFiles(entry *workspace.Entry) {
	var envFile, sources []string
	if entry != nil && entry.EnvFile != "" && (entry.Blocked == "" || entry.Blocked == api.StateNeedsConsent) {
		envFile = []string{entry.EnvFilePath(entry.Vars)}
	}
	if entry != nil && entry.Blocked == "" && !entry.Remote() {
		sources = entry.WatchedPaths(entry.Vars)
	}
	sup.envWatch.Follow(sup.set.watcher, envFile, sup.set.Workspace.Reload)
	// The daemon sees the change too, and replaces a shared server only once.
	sup.sourceWatch.Follow(sup.set.watcher, sources, func() { sup.do(func() { sup.restart(share.Outdated) }) })
}

func (sup *supervisor) saveLists() {
	cache, lists := sup.set.cacheOf(sup.entry), sup.listing.Lists
	if sup.status.ListsHoldSecret {
		sup.log(api.LevelInfo, "Its lists are not cached, because they hold a value that may be secret.")
		lists = nil
	}
	sup.saves.add(&sup.set.workers, func() {
		if err := cache.Write(lists); err != nil {
			sup.log(api.LevelWarn, "Cannot cache its lists: "+err.Error())
		}
	})
}

// pinNewTools pins the live tools that the config allows, on first sight.
func (sup *supervisor) pinNewTools(view *Server) {
	var unseen []*catalog.Tool
	for i := range view.Tools {
		tool := &view.Tools[i]
		if _, seen := sup.pins.Known(tool); !seen && view.IsPinned(tool) {
			unseen = append(unseen, tool)
		}
	}
	if len(unseen) == 0 || view.Cached {
		return
	}
	sup.saves.add(&sup.set.workers, func() {
		if err := sup.pins.Meet(context.Background(), unseen); err != nil {
			sup.log(api.LevelWarn, "Cannot pin its allowed tools, so they will need approval: "+err.Error())
		}
	})
}
