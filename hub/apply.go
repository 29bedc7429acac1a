package hub

import (
	"reflect"
	"slices"
	"time"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/policy"
	"roo-mcp-sidecar/hub/internal/pool"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/workspace"
)

// apply makes the launches match a reading of the files, and publishes the
// outcome as one snapshot.
func (h *Hub) apply() {
	h.applying.Lock()
	defer h.applying.Unlock()
	reading := h.workspace.Reading()
	leaving := map[ServerRef]*Server{}
	for _, server := range h.Snapshot().Servers {
		leaving[server.ServerRef] = server
	}
	entries := make([]*entry, len(reading.Entries))
	cached := make([]*catalog.Listing, len(entries))
	ruleSets := make([]*rules.Set, len(entries))
	for i, wanted := range reading.Entries {
		ruleSets[i] = wanted.RuleSet(h.readSecret)
		old := leaving[wanted.Ref]
		if delete(leaving, wanted.Ref); old != nil {
			entries[i] = old.entry
		} else {
			entries[i] = &entry{hub: h, ref: wanted.Ref, subscribers: map[string]int{}}
			entries[i].pins = policy.OpenPins(h.state, wanted.Path, wanted.Ref.Name, entries[i].republish)
		}
		if wanted.Blocked == "" && (old == nil || !old.launch.is(wanted)) {
			cached[i] = catalog.Parse(h.cacheOf(wanted).Read())
		}
		entries[i].watchFiles(wanted)
	}
	for _, server := range leaving {
		server.entry.watchFiles(nil)
	}
	if kept := h.adopt(reading, entries, cached, ruleSets); kept != nil {
		h.askForConsent(reading.Entries)
		h.askForSecrets()
		for _, view := range kept {
			h.spawn(func() { view.entry.pinTrusted(view) })
		}
	}
}

// adopt returns the entries that changed and kept their launch, or nil if nothing changed at all.
func (h *Hub) adopt(reading *workspace.Reading, entries []*entry, cached []*catalog.Listing, ruleSets []*rules.Set) (kept []*Server) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed || reflect.DeepEqual(reading, h.reading) {
		return nil
	}
	kept = []*Server{}
	// A window that turns elsewhere has edited nothing, so its shared servers may linger.
	parting := pool.Parting{Outdated: h.reading != nil && reflect.DeepEqual(reading.Window, h.reading.Window)}
	for _, e := range h.entries {
		if !slices.Contains(entries, e) {
			e.end(parting)
		}
	}
	for i, e := range entries {
		if reflect.DeepEqual(e.wanted, reading.Entries[i]) {
			continue
		}
		e.wanted, e.rules = reading.Entries[i], ruleSets[i]
		keeps := e.wanted.Blocked == "" && e.launch.is(e.wanted)
		if keeps {
			e.rewishLocked()
		} else if e.end(parting); e.wanted.Blocked == "" {
			e.startLocked(cached[i], false)
		}
		if e.view = e.buildView(e.wanted, e.launch); keeps {
			kept = append(kept, e.view)
		}
	}
	h.reading, h.entries = reading, entries
	h.publishLocked()
	return kept
}

// watchFiles follows the files that an entry names. Nil ends that.
func (e *entry) watchFiles(wanted *workspace.Entry) {
	var envFile, watchPaths []string
	if wanted != nil && wanted.EnvFile != "" && (wanted.Blocked == "" || wanted.Blocked == workspace.NeedsConsent) {
		envFile = []string{wanted.EnvFilePath(wanted.Vars)}
	}
	if wanted != nil && wanted.Blocked == "" && !wanted.Remote() {
		watchPaths = wanted.WatchedPaths(wanted.Vars)
	}
	e.envWatch.Follow(e.hub.watcher, envFile, e.hub.workspace.Reload)
	// Every window sees the change, and one restart of a shared server will do.
	e.sourceWatch.Follow(e.hub.watcher, watchPaths, func() { e.restart(time.Now().Add(-reloadDebounce / 2)) })
}

// Restart stops a server and starts it again, whatever state it was in. A shared
// one is restarted for all its callers.
func (h *Hub) Restart(ref ServerRef) error {
	before, err := h.Snapshot().Find(ref)
	if err != nil {
		return err
	}
	h.workspace.Reload()
	// The reload restarted it already if its entry had just been edited.
	if after, err := h.Snapshot().Find(before.ServerRef); err == nil && after.launch == before.launch {
		after.entry.restart(time.Now())
	}
	return nil
}

// RefreshAll rereads the files and restarts every server that may run.
func (h *Hub) RefreshAll() {
	h.workspace.Reload()
	for _, server := range h.Snapshot().Servers {
		server.entry.restart(time.Now())
	}
}

// restart spares a shared server that was started after the given moment.
func (e *entry) restart(ifBefore time.Time) {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	if l := e.launch; l != nil {
		e.end(pool.Parting{Outdated: true, RestartIfBefore: ifBefore})
		e.startLocked(l.listing.InFull(), true)
		e.republishLocked()
	}
}
