package workspace

import (
	"cmp"
	"errors"
	"slices"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/rules"
)

// RuleSet compiles the entry's rules. They are about the client's workspace,
// even where the server is shared with others.
func (e *Entry) RuleSet(secret func(name string) (value string, found bool, err error)) *rules.Set {
	if e.Blocked != "" {
		return nil
	}
	isOthers := func(rule rules.Rule) bool { return rule.Agent != "" && rule.Agent != e.agent }
	own := slices.DeleteFunc(slices.Clone(e.AllRules), isOthers)
	return rules.Compile(own, func(rule *rules.Rule, variable string) (string, error) {
		folder := cmp.Or(rule.Folder, e.Folder)
		switch {
		case rule.Pending && readsValue(variable):
			return "", errors.New("a project's rule reads no variable or secret until you run `roo-mcp-sidecar trust`")
		case rule.Action == rules.Allow && variable == "${workspaceFolder}" && config.HoldsHome(folder):
			return "", errors.New("${workspaceFolder} is the home folder or above it")
		}
		return config.Vars{WorkspaceFolder: folder, Secret: secret}.Expand("rules", variable)
	})
}

// Grants returns the rules, narrower than the whole tool, that would allow a call.
func (e *Entry) Grants(tool string, arguments []byte) []rules.Grant {
	around := rules.Surroundings{Workspace: e.Folder, InProject: e.Ref.ProjectPath != "", TooWide: config.HoldsHome}
	return rules.Grants(tool, arguments, around)
}
