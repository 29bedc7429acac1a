package hub

import (
	"os"
	"path/filepath"
	"reflect"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/store"
)

const neutralFolder = "neutral"

// sources is what reconcile reads, as it was last read.
type sources struct {
	workspace Workspace
	overrides SettingsPatch
	saved     SettingsPatch
	consents  consents
	files     []sourceFile
	watch     watch
	unwatched error                     // why no file can be watched
	prompts   map[string]*consentPrompt // by project
}

type sourceFile struct {
	config.File
	project string // empty for the global file
}

func projectConfigPath(folder string) string { return filepath.Join(folder, ".roo", "mcp.json") }

func (h *Hub) reload() {
	h.reconciling.Lock()
	defer h.reconciling.Unlock()
	h.reconcile()
}

// reconcile reads the files and makes the supervisors match them. Running it
// again changes nothing, so our own writes need no telling from the user's.
// The caller holds h.reconciling.
func (h *Hub) reconcile() {
	if h.ctx.Err() != nil {
		return
	}
	next := Snapshot{Workspace: h.sources.workspace, GlobalConfigPath: h.opts.GlobalConfigPath, StateDir: h.opts.StateDir}
	next.Problems = h.readSources()
	next.Settings = effectiveSettings(h.sources.overrides, h.sources.saved)
	if err := h.sources.unwatched; err != nil {
		next.Warnings = []Problem{{Path: h.opts.GlobalConfigPath, Message: "Edits apply only after a refresh, as the sidecar " + err.Error()}}
	}
	var plans []*plan
	for _, file := range h.sources.files {
		next.Warnings = append(next.Warnings, problems(file.Warnings)...)
		for _, server := range file.Servers {
			plans = append(plans, h.newPlan(server, file, next.Settings))
		}
	}
	h.decide(plans, next.Settings)
	h.apply(plans, next)
	h.promptForConsent(plans)
}

// readSources keeps the last good content of a file that cannot be read, so
// that a half-typed edit stops no server.
func (h *Hub) readSources() (unreadable []Problem) {
	src := &h.sources
	var files []sourceFile
	for _, folder := range src.workspace.Folders {
		if path := projectConfigPath(folder); path != h.opts.GlobalConfigPath {
			files = append(files, sourceFile{config.File{Path: path}, folder})
		}
	}
	files = append(files, sourceFile{File: config.File{Path: h.opts.GlobalConfigPath}})

	// Watch before reading, or a change in between would be missed.
	watched := []string{h.state.Path(settingsFile), h.state.Path(consentFile)}
	for _, file := range files {
		watched = append(watched, file.Path)
	}
	src.watch.follow(h.watcher, watched, h.reload)

	for i := range files {
		file := &files[i]
		if file.File = config.Load(file.Path); file.Problem == nil {
			continue
		}
		unreadable = append(unreadable, problems([]config.Problem{*file.Problem})...)
		for _, previous := range src.files {
			if previous.Path == file.Path {
				file.Servers = previous.Servers
			}
		}
	}
	src.files = files
	unreadable = append(unreadable, readState(h.state, settingsFile, &src.saved)...)
	unreadable = append(unreadable, readState(h.state, consentFile, &src.consents)...)
	if src.workspace.Untrusted {
		// If this fails, so does each launch, which names the folder.
		_ = os.MkdirAll(h.state.Path(neutralFolder), 0o700)
	}
	return unreadable
}

func readState[T any](dir *store.Dir, name string, into *T) []Problem {
	value, err := store.Read[T](dir, name)
	if err != nil {
		return []Problem{{Path: dir.Path(name), Message: err.Error()}}
	}
	*into = value
	return nil
}

// apply gives each plan its slot and publishes the outcome as one snapshot.
func (h *Hub) apply(plans []*plan, next Snapshot) {
	before := h.Snapshot()
	leaving := map[ServerRef]*Server{}
	for _, server := range before.Servers {
		leaving[server.ServerRef] = server
	}
	slots := make([]*slot, len(plans))
	cached := make([]*listing, len(plans))
	for i, p := range plans {
		old := leaving[p.ref]
		delete(leaving, p.ref)
		if old != nil {
			slots[i] = old.slot
		} else {
			slots[i] = &slot{ref: p.ref, path: p.path, pins: newPinBook(h.state, p.path, p.Name), subscriptions: map[string]int{}}
		}
		if p.hold == "" && (old == nil || !old.run.launches(p)) {
			cached[i] = h.readCache(p)
		}
		h.watchFiles(slots[i], p)
	}
	for _, server := range leaving {
		h.watchFiles(server.slot, nil)
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	changed := len(leaving) > 0 || !sameSources(&next, before)
	for _, server := range leaving {
		server.slot.stopLocked()
	}
	for i, slot := range slots {
		if reflect.DeepEqual(slot.plan, plans[i]) {
			changed = changed || i >= len(h.slots) || h.slots[i] != slot
			continue
		}
		changed = true
		slot.plan, slot.view = plans[i], nil
		switch {
		case slot.plan.hold != "":
			slot.stopLocked()
		case slot.run.launches(slot.plan):
			signal(slot.run.wake)
		default:
			h.startLocked(slot, cached[i], false)
		}
	}
	h.slots = slots
	if changed {
		h.publishLocked(next)
	}
}

func sameSources(a, b *Snapshot) bool {
	return a.Settings == b.Settings && a.StateDir == b.StateDir &&
		reflect.DeepEqual([]any{a.Problems, a.Warnings, a.Workspace}, []any{b.Problems, b.Warnings, b.Workspace})
}

// watchFiles follows the files that an entry names. A nil plan ends that.
func (h *Hub) watchFiles(s *slot, p *plan) {
	var envFile, watchPaths []string
	if p != nil && p.Entry.EnvFile != "" && (p.hold == "" || p.hold == StateNeedsConsent) {
		envFile = []string{p.Entry.EnvFilePath(p.vars())}
	}
	if p != nil && p.hold == "" && !p.remote() {
		watchPaths = p.Entry.WatchedPaths(p.vars())
	}
	s.envWatch.follow(h.watcher, envFile, h.reload)
	s.sourceWatch.follow(h.watcher, watchPaths, func() { h.restart(s) })
}

// Restart stops a server and starts it again, whatever state it was in.
func (h *Hub) Restart(ref ServerRef) error {
	before, err := h.Snapshot().Find(ref)
	if err != nil {
		return err
	}
	h.reload()
	// The reload restarted it already if its entry had just been edited.
	if after, err := h.Snapshot().Find(before.ServerRef); err == nil && after.run == before.run {
		h.restart(after.slot)
	}
	return nil
}

// RefreshAll rereads the files and restarts every server that may run.
func (h *Hub) RefreshAll() {
	h.reload()
	for _, server := range h.Snapshot().Servers {
		h.restart(server.slot)
	}
}

func (h *Hub) restart(s *slot) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.run != nil {
		h.startLocked(s, s.run.status.listing, true)
		h.republishLocked(s)
	}
}
