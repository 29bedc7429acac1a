package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/rules"
)

// projectEditLock makes one step of saving an edit and moving consent along.
const projectEditLock = "project-edit"

// File returns the file of a layer that the user can edit, and the folder that
// it is for. An empty source means the global layer, and an empty folder the first.
func (w *Workspace) File(source, folder string) (path, project string, err error) {
	folders := w.Reading().Window.Folders
	switch {
	case source == "" || source == SourceGlobal:
		return w.GlobalPath, "", nil
	case source != SourceProject && source != SourceLocal:
		return "", "", fmt.Errorf(`unknown source %q: use "global", "project" or "local"`, source)
	case len(folders) == 0:
		return "", "", fmt.Errorf("open a folder first: %s servers and rules belong to one", source)
	case folder == "":
		folder = folders[0]
	case !slices.Contains(folders, folder):
		return "", "", fmt.Errorf("%s is not a folder of this workspace", folder)
	}
	if source == SourceLocal {
		return LocalFile(w.State, folder), folder, nil
	}
	return ProjectFile(folder), folder, nil
}

// Edit saves a change that the user made through us, and applies it.
func (w *Workspace) Edit(ctx context.Context, path, project string, change config.Change) error {
	if path == "" {
		return errors.New("this server was given by the program and is in no file, so it cannot be changed here")
	}
	return w.change(func() error {
		if project == "" || path != ProjectFile(project) {
			_, _, err := config.Edit(ctx, w.State, path, change)
			return err
		}
		unlock, err := w.State.LockBriefly(ctx, projectEditLock)
		if err != nil {
			return err
		}
		defer unlock()
		before, after, err := config.Edit(ctx, w.State, path, change)
		if err != nil {
			return err
		}
		w.readConsents()
		prepare := func(file config.File) *layer {
			return w.prepare(layer{File: file, source: SourceProject, project: project}, Settings{})
		}
		carried := carriedConsent(prepare(before), prepare(after))
		if len(carried) == 0 || w.window.Untrusted {
			return nil
		}
		// The file is saved, so a client that gives up now must not cost it its consent.
		return w.storeConsent(context.WithoutCancel(ctx), carried...)
	})
}

// carriedConsent returns consent to what had it before an edit, and to the rules
// that the edit added, since the user made it.
func carriedConsent(before, after *layer) (carried []consent) {
	var pending consent
	for _, rule := range before.Rules {
		if rule.Pending {
			pending.add(rule)
		}
	}
	for _, e := range after.entries {
		old := before.entry(e.Ref.Name)
		if old != nil && old.Consented && old.envDigest == e.envDigest && old.Powers() != e.Powers() {
			carried = append(carried, e.terms)
		}
	}
	others := func(l *layer) consent {
		terms := after.terms
		for _, rule := range l.Rules {
			if !pending.has(rule) && (l.entry(rule.Entry) == nil || rule.Action != rules.Allow) {
				terms.add(rule)
			}
		}
		return terms
	}
	if terms := others(after); len(terms.Rules) != len(others(before).Rules) {
		carried = append(carried, terms)
	}
	return carried
}

// AddRule appends a top-level rule to a layer, and returns the layer's file.
func (w *Workspace) AddRule(ctx context.Context, source, folder string, rule json.RawMessage) (string, error) {
	path, project, err := w.File(source, folder)
	if err != nil {
		return "", err
	}
	return path, w.Edit(ctx, path, project, func(doc *config.Document) error { return doc.AddRule("", rule) })
}

// RemoveRule takes a rule of a [Reading] out of its file.
func (w *Workspace) RemoveRule(ctx context.Context, rule rules.Rule) error {
	if rule.Layer == SourceManaged {
		return fmt.Errorf("%s belongs to the managed policy: ask whoever keeps %s", rule.Name(), rule.Path)
	}
	return w.Edit(ctx, rule.Path, rule.Folder, func(doc *config.Document) error {
		return doc.RemoveRule(rule.Entry, rule.JSON)
	})
}
