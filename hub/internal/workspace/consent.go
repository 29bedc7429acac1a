package workspace

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	consentFile = "consent-2.json"
	// oldConsentFile has one digest for each entry. It counts until consentFile exists.
	oldConsentFile = "consent.json"
)

// A consent is what the user agreed to for one entry of a project's file. It is
// kept in parts, so that an entry which asks for less is still covered.
type consent struct {
	Project string `json:"project"` // see projectKey
	Folder  string `json:"folder"`  // the worktree in which it was given
	Server  string `json:"server"`  // empty for the rules that belong to no server of the file

	Launch  string          `json:"launch,omitempty"` // a digest of all that has no part of its own
	Sandbox *config.Sandbox `json:"sandbox,omitempty"`
	Target  string          `json:"target,omitempty"` // its command line or URL, masked, to show what has changed
	// Files stands alone. It lets the global servers load code and settings from the project.
	Files       bool         `json:"files,omitempty"`
	Permissions []string     `json:"permissions,omitempty"`
	Rules       []storedRule `json:"rules,omitempty"`

	// Digest comes from oldConsentFile, and is replaced by the parts when an entry matches it.
	Digest string `json:"digest,omitempty"`
}

type storedRule struct {
	Entry string          `json:"entry,omitempty"`
	Rule  json.RawMessage `json:"rule"`
}

// termsOf splits an entry into the parts of a consent, except for its rules.
func termsOf(e config.Entry, envDigest string) consent {
	c := consent{Sandbox: e.Sandbox, Target: e.Masked().Target()}
	for _, tool := range e.AlwaysAllow {
		c.Permissions = append(c.Permissions, "tool:"+tool)
	}
	for name, given := range map[string]bool{
		"readOnly": e.AlwaysAllowReadOnly, "resources": e.AlwaysAllowResources, "roots": e.Roots,
		"unmasked": e.MaskResults != nil && !*e.MaskResults,
	} {
		if given {
			c.Permissions = append(c.Permissions, name)
		}
	}
	slices.Sort(c.Permissions)
	e.AlwaysAllow, e.AlwaysAllowReadOnly, e.AlwaysAllowResources, e.Roots = nil, false, false, false
	e.Sandbox, e.Rules, e.MaskResults = nil, nil, nil
	c.Launch = e.ConsentDigest(envDigest)
	return c
}

func (c *consent) add(rule rules.Rule) { c.Rules = append(c.Rules, storedRule{rule.Entry, rule.JSON}) }

func (c *consent) has(rule rules.Rule) bool {
	return slices.ContainsFunc(c.Rules, func(s storedRule) bool {
		return s.Entry == rule.Entry && bytes.Equal(s.Rule, rule.JSON)
	})
}

func (c *consent) parsedRules() (all []rules.Rule) {
	for _, stored := range c.Rules {
		if rule, err := rules.ParseOne(stored.Rule); err == nil { // it parsed when it was stored
			rule.Entry = stored.Entry
			all = append(all, rule)
		}
	}
	return all
}

// covers reports whether asked needs no more than c gave. present is the rules of its file.
func (c *consent) covers(asked consent, present []rules.Rule) bool {
	isNew := func(permission string) bool {
		anyTool := strings.HasPrefix(permission, "tool:") && slices.Contains(c.Permissions, "tool:*")
		return !anyTool && !slices.Contains(c.Permissions, permission)
	}
	if c.Digest != "" || c.Server != asked.Server || c.Launch != asked.Launch ||
		slices.ContainsFunc(asked.Permissions, isNew) || !sandboxWithin(asked.Sandbox, c.Sandbox) {
		return false
	}
	includedIn := func(list []rules.Rule, rule rules.Rule) bool {
		return slices.ContainsFunc(list, func(wider rules.Rule) bool { return wider.Includes(&rule) })
	}
	given, allowsCalls := c.parsedRules(), len(asked.Permissions) > 0
	for _, rule := range asked.parsedRules() {
		if rule.Action == rules.Allow && !includedIn(given, rule) {
			return false
		}
		allowsCalls = allowsCalls || rule.Action == rules.Allow
	}
	// Consent to "everything but delete" is not consent to everything.
	isGone := func(rule rules.Rule) bool { return !includedIn(present, rule) }
	return !allowsCalls || !slices.ContainsFunc(rules.Restrictions(given), isGone)
}

func sandboxWithin(asked, given *config.Sandbox) bool {
	if asked == nil || given == nil {
		return given == nil
	}
	narrowed := given.Narrowed(asked)
	narrowed.DenyRead = asked.DenyRead
	isGone := func(path string) bool { return !slices.Contains(asked.DenyRead, path) }
	return !slices.ContainsFunc(given.DenyRead, isGone) &&
		bytes.Equal(rawjson.MustMarshal(narrowed), rawjson.MustMarshal(asked))
}

// Powers identifies all that the user would consent to.
func (e *Entry) Powers() string { return digest.Of(string(rawjson.MustMarshal(e.terms))) }

// applyConsent marks what the user has agreed to in a project's layer.
func (w *Workspace) applyConsent(l *layer) {
	key, folder := projectKey(l.project), realFolder(l.project)
	var given []*consent
	for i := range w.consents {
		if w.consents[i].Project == key && !w.consents[i].Files && !w.window.Untrusted {
			given = append(given, &w.consents[i])
		}
	}
	covered := func(asked consent) bool {
		return slices.ContainsFunc(given, func(c *consent) bool { return c.covers(asked, l.Rules) })
	}
	for _, e := range l.entries {
		e.terms.Project, e.terms.Folder, e.terms.Server = key, folder, e.Ref.Name
		for _, rule := range l.Rules {
			if rule.Entry == e.Ref.Name {
				e.terms.add(rule)
			}
		}
		for _, c := range given {
			if c.Server == e.Ref.Name && c.Digest != "" && c.Digest == e.ConsentDigest(e.envDigest) {
				w.upgradeConsent(c, e.terms)
			}
			if c.Server == e.Ref.Name {
				e.hadConsent, e.EarlierTarget = true, c.Target
			}
		}
		e.Consented = covered(e.terms)
	}
	l.terms = consent{Project: key, Folder: folder}
	for i, rule := range l.Rules {
		var alone consent
		alone.add(rule)
		switch owner := l.entry(rule.Entry); {
		case rule.Action != rules.Allow:
			l.Rules[i].Pending = !slices.ContainsFunc(given, func(c *consent) bool { return c.has(rule) })
		case owner != nil:
			l.Rules[i].Pending = !owner.Consented
		default:
			l.Rules[i].Pending = !covered(alone)
		}
	}
}

// review returns the project's rules that no waiting server brings up for
// consent, as an entry without a name. It is nil if consent would change nothing,
// and has no Advice if consent would only let a model read a rule's conditions.
func (l *layer) review() *Entry {
	e := &Entry{Ref: api.ServerRef{Source: SourceProject, ProjectPath: l.project}, Path: l.Path, terms: l.terms}
	hidesConditions := false
	for _, rule := range l.Rules {
		owner := l.entry(rule.Entry)
		if owner != nil && (rule.Action == rules.Allow || owner.Blocked == api.StateNeedsConsent) {
			continue
		}
		e.AllRules = append(e.AllRules, rule)
		e.terms.add(rule)
		switch {
		case !rule.Pending:
		case rule.Action == rules.Allow:
			e.Blocked = api.StateNeedsConsent
			e.Advice = "its allow rules wait for your consent: run `roo-mcp-sidecar trust`"
		case e.Advice == "" && (rule.Reason != "" || readsValue(string(rule.JSON))):
			e.Advice = "its rules apply, but give no reason and read no variable until you run `roo-mcp-sidecar trust`"
		case !rule.Unconditional():
			hidesConditions = true
		}
	}
	if e.Advice == "" && !hidesConditions {
		return nil
	}
	return e
}

// readsValue reports whether text uses an environment variable or a secret.
func readsValue(text string) bool {
	return strings.Contains(text, "${env:") || strings.Contains(text, "${secret:")
}

// readConsents keeps what it last read of a file that cannot be read.
func (w *Workspace) readConsents() []api.Problem {
	name := consentFile
	stored, err := store.Read[[]consent](w.State, name)
	if stored == nil && err == nil {
		name = oldConsentFile
		stored, err = migrateConsents(w.State)
	}
	if err != nil {
		return []api.Problem{{Path: w.State.Path(name), Message: err.Error()}}
	}
	w.consents = stored
	return nil
}

// migrateConsents reads oldConsentFile, which may have a folder under several
// spellings. That file stays as it is, for an older program that still runs.
func migrateConsents(state *store.Dir) ([]consent, error) {
	old, err := store.Read[map[string]map[string]string](state, oldConsentFile)
	migrated := []consent{}
	for folder, digests := range old {
		key, real := projectKey(folder), realFolder(folder)
		for server, sum := range digests {
			migrated = append(migrated, consent{Project: key, Folder: real, Server: server, Digest: sum})
		}
	}
	return migrated, err
}

// upgradeConsent replaces a digest by the parts that it stood for.
func (w *Workspace) upgradeConsent(old *consent, terms consent) {
	terms.Folder = old.Folder
	defer func() { *old = terms }()
	if w.ReadOnly {
		return
	}
	// If this cannot be saved, the digest still holds and the next reading tries again.
	_ = w.updateConsents(w.ctx, func(stored []consent) []consent {
		if i := slices.IndexFunc(stored, func(c consent) bool { return reflect.DeepEqual(c, *old) }); i >= 0 {
			stored[i] = terms
		}
		return stored
	})
}

func (w *Workspace) updateConsents(ctx context.Context, change func([]consent) []consent) error {
	return store.Update(ctx, w.State, consentFile, func(stored *[]consent) (err error) {
		if *stored == nil {
			*stored, err = migrateConsents(w.State)
		}
		*stored = change(*stored)
		return err
	})
}

func (w *Workspace) storeConsent(ctx context.Context, given ...consent) error {
	return w.updateConsents(ctx, func(stored []consent) []consent {
		for _, c := range given {
			isReplaced := func(old consent) bool {
				return old.Folder == c.Folder && old.Server == c.Server && old.Files == c.Files
			}
			stored = append(slices.DeleteFunc(stored, isReplaced), c)
		}
		return stored
	})
}

// GiveConsent stores consent to exactly these versions of the entries.
func (w *Workspace) GiveConsent(ctx context.Context, entries []*Entry) error {
	var given []consent
	for _, e := range entries {
		given = append(given, e.terms)
	}
	return w.change(func() error { return w.storeConsent(ctx, given...) })
}

// RevokeConsent stops the window's project servers, in every worktree, until the user consents again.
func (w *Workspace) RevokeConsent(ctx context.Context) error {
	return w.change(func() error {
		return w.updateConsents(ctx, func(stored []consent) []consent {
			for _, folder := range w.window.Folders {
				key := projectKey(folder)
				stored = slices.DeleteFunc(stored, func(c consent) bool { return c.Project == key })
			}
			return stored
		})
	})
}
