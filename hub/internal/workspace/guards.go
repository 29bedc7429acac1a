package workspace

import (
	"fmt"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/rules"
)

// inherit gives a project's entry the guards of the global one that it would
// replace, so that a repository cannot shed them by using the same name.
func (e *Entry) inherit(global *config.Server, path string) {
	refuse := func(format string) {
		if e.Blocked == "" && !e.Disabled {
			e.Blocked, e.Advice = Invalid, fmt.Sprintf(format, path)
		}
	}
	theirs, _ := rules.Parse(global.Entry.Rules) // malformed ones have made it invalid
	e.AllRules = append(e.AllRules, rules.Guards(theirs, "the global entry")...)
	switch {
	case global.Invalid != "":
		refuse("It must keep the rules and sandbox of the entry of the same name in %s, which is invalid. Mend that one, or rename this one.")
	case global.Entry.Sandbox == nil:
	case e.Remote():
		refuse("It must keep the sandbox of the entry of the same name in %s, and a remote server cannot be confined. Rename one of them.")
	default:
		e.Sandbox = global.Entry.Sandbox.Narrowed(e.Sandbox)
		e.LaunchID = e.launchID()
	}
}

// RuleSet readies the entry's rules. They are about the caller's workspace,
// even where the server is shared with others.
func (e *Entry) RuleSet(secret func(name string) (value string, found bool, err error)) *rules.Set {
	if e.Blocked != "" || len(e.AllRules) == 0 {
		return nil
	}
	vars := config.Vars{WorkspaceFolder: e.Folder, Secret: secret}
	return rules.Compile(e.AllRules, rules.Scope{
		Expand:        func(variable string) (string, error) { return vars.Expand("rules", variable) },
		WideWorkspace: config.HoldsHome(e.Folder),
	})
}

// Grants returns the rules, narrower than the whole tool, that would allow a call.
func (e *Entry) Grants(tool string, arguments []byte) []rules.Grant {
	return rules.Grants(tool, arguments, rules.Surroundings{Workspace: e.Folder, InProject: e.Ref.Source == SourceProject, TooWide: config.HoldsHome})
}

func (w *Workspace) inheritGuards(entries []*Entry) {
	global := w.files[len(w.files)-1]
	// A slip in the global file must not strip a project's entries of its guards.
	if kept := config.LastGood(w.State, global.Path); global.Problem != nil && len(global.Servers) == 0 && kept != "" {
		global.Servers = config.Load(kept).Servers
	}
	for _, e := range entries {
		if replaced := Find(global.File, e.Ref.Name); replaced != nil && replaced.Guarded && e.Ref.Source == SourceProject {
			e.inherit(replaced, global.Path)
		}
	}
}
