package workspace

import (
	"context"
	"maps"
	"runtime"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/store"
)

const (
	consentFile = "consent.json"
	// projectEditLock makes one step of saving an edit and moving consent along.
	projectEditLock = "project-edit"
)

// consents holds the digest that the user consented to, by project and server.
type consents map[string]map[string]string

// realFolder is the one name of a folder, whatever link or letter case led to it.
func realFolder(folder string) string {
	if real, err := finalPath(folder); err == nil {
		return real
	}
	return folder
}

// of yields what is stored for a project. Version 0.1 stored it under any of its names.
func (c consents) of(project string) func(yield func(map[string]string) bool) {
	real := realFolder(project)
	return func(yield func(map[string]string) bool) {
		for folder, given := range c {
			same := folder == real || folder == project || runtime.GOOS == "windows" && strings.EqualFold(folder, project)
			if same && !yield(given) {
				return
			}
		}
	}
}

// cover reports whether the user has consented to the entry as it is. Consent
// to run an entry also holds while it is disabled, but not the other way round.
func (c consents) cover(e *Entry) bool {
	for given := range c.of(e.Ref.ProjectPath) {
		if stored := given[e.Ref.Name]; stored == e.Powers() || stored == e.ownDigest {
			return true
		}
	}
	return false
}

// Powers identifies all that the user would consent to.
func (e *Entry) Powers() string {
	if e.Disabled {
		return digest.Of("disabled", e.ownDigest)
	}
	return e.ownDigest
}

// readConsents keeps what it last read of a file that cannot be read.
func (w *Workspace) readConsents() []Problem {
	stored, err := store.Read[consents](w.State, consentFile)
	if err != nil {
		return []Problem{{Path: w.State.Path(consentFile), Message: err.Error()}}
	}
	w.consents = stored
	return nil
}

// GiveConsent stores consent to exactly these versions of the entries.
func (w *Workspace) GiveConsent(ctx context.Context, entries []*Entry) error {
	return w.change(func() error { return w.storeConsent(ctx, entries) })
}

func (w *Workspace) storeConsent(ctx context.Context, entries []*Entry) error {
	return store.Update(ctx, w.State, consentFile, func(stored *consents) error {
		if *stored == nil {
			*stored = consents{}
		}
		for _, e := range entries {
			for given := range stored.of(e.Ref.ProjectPath) {
				delete(given, e.Ref.Name)
			}
			folder := realFolder(e.Ref.ProjectPath)
			if (*stored)[folder] == nil {
				(*stored)[folder] = map[string]string{}
			}
			(*stored)[folder][e.Ref.Name] = e.Powers()
		}
		return nil
	})
}

// RevokeConsent stops the window's project servers until the user consents again.
func (w *Workspace) RevokeConsent(ctx context.Context) error {
	return w.change(func() error {
		return store.Update(ctx, w.State, consentFile, func(stored *consents) error {
			for _, project := range w.window.Folders {
				maps.DeleteFunc(*stored, func(folder string, _ map[string]string) bool { return realFolder(folder) == realFolder(project) })
			}
			return nil
		})
	})
}

// Edit saves a change that the user made through us, and applies it. A project's
// entries that had consent before it keep consent, since the user made it.
func (w *Workspace) Edit(ctx context.Context, path, project string, change config.Change) error {
	return w.change(func() error {
		if project == "" {
			_, _, err := config.Edit(ctx, w.State, path, change)
			return err
		}
		unlock, err := w.State.Lock(ctx, projectEditLock)
		if err != nil {
			return err
		}
		defer unlock()
		before, after, err := config.Edit(ctx, w.State, path, change)
		if err != nil {
			return err
		}
		w.readConsents()
		var carried []*Entry
		for _, server := range after.Servers {
			if old := Find(before, server.Name); old != nil {
				was, is := w.newEntry(*old, file{before, project}, Settings{}), w.newEntry(server, file{after, project}, Settings{})
				if was.Consented && !is.Consented && was.envDigest == is.envDigest {
					carried = append(carried, is)
				}
			}
		}
		if len(carried) == 0 {
			return nil
		}
		// The file is saved, so a caller that gives up now must not cost it its consent.
		return w.storeConsent(context.WithoutCancel(ctx), carried)
	})
}

// Find returns a file's entry of that name, or nil.
func Find(file config.File, name string) *config.Server {
	for i := range file.Servers {
		if file.Servers[i].Name == name {
			return &file.Servers[i]
		}
	}
	return nil
}
