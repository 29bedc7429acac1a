package launcher

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
)

const maxNamed = 8

var (
	variableName = regexp.MustCompile(`\w+`)
	// Shells, terminals and editors set these for themselves.
	neverNeeded = regexp.MustCompile(
		`^(_.*|(OLD)?PWD|SHLVL|PS\d|LS_?COLORS|COLORTERM|(TERM|VSCODE|ELECTRON|ROO_MCP|npm)_.*|.*\W.*)$`)
	oftenNeeded = regexp.MustCompile(
		`(?i)TOKEN|KEY|SECRET|PASSWORD|CREDENTIALS|PROFILE|CONFIG|_URL$|_HOME$|PATH$|^VIRTUAL_ENV$|^DBUS_`)
)

// withheldHint points at the variables that a server has in a terminal and
// lacks here: those that its last output names, or the likeliest if it had none.
func withheldHint(l config.Launch, stderr []string) string {
	silent, said := len(stderr) == 0, variableName.FindAllString(strings.Join(stderr, "\n"), -1)
	names := slices.DeleteFunc(slices.Clone(l.Inherited.Withheld), func(name string) bool {
		_, given := l.Env[name]
		// Without an underscore it may be a mere word, such as DEBUG.
		named := strings.Contains(name, "_") && slices.Contains(said, name)
		return given || neverNeeded.MatchString(name) || !silent && !named
	})
	if len(names) == 0 {
		return ""
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(unlikeliness(a)-unlikeliness(b), cmp.Compare(a, b)) })
	list := strings.Join(names[:min(len(names), maxNamed)], ", ")
	if len(names) > maxNamed {
		list += fmt.Sprintf(" and %d more", len(names)-maxNamed)
	}
	hint := fmt.Sprintf(`Servers inherit few variables, and this one did not get %s. `+
		`If it needs one, add it to the entry, as in "env": {"%[2]s": "${env:%[2]s}"}`, list, names[0])
	if silent {
		return "It wrote nothing to stderr. " + hint
	}
	return hint
}

func unlikeliness(name string) int {
	switch {
	case name == "SSH_AUTH_SOCK": // the one that nobody remembers setting
		return 0
	case oftenNeeded.MatchString(name):
		return 1
	}
	return 2
}
