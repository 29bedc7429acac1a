package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
)

// interpreters run the file that their first operand names.
var interpreters = regexp.MustCompile(
	`(?i)^(node|bun|deno|tsx|ts-node|npx|uv|python[\d.]*|ruby|php|perl|java|go|dotnet|(ba|z|da)?sh|pwsh|powershell)(\.exe|\.cmd)?$`,
)

// TrustFiles lets the global servers load code and settings from the window's folders.
func (w *Workspace) TrustFiles(ctx context.Context) error {
	return w.change(func() error {
		var given []consent
		for _, folder := range w.window.Folders {
			given = append(given, consent{Project: projectKey(folder), Folder: realFolder(folder), Files: true})
		}
		return w.storeConsent(ctx, given...)
	})
}

// guardProject keeps a global entry from loading code or settings from a project that is not trusted.
// The folder is still its working directory. Package launcher deals with what a launcher would find there.
func (w *Workspace) guardProject(e *Entry) {
	folder := e.Vars.WorkspaceFolder
	// A shared process must be the same for every client, so the word of an editor does not count for it.
	if e.Remote() || e.Ref.Source != SourceGlobal || folder == "" || !w.window.Unreviewed && !e.IsShared {
		return
	}
	key := projectKey(folder)
	if IsHomeOrRoot(folder) ||
		slices.ContainsFunc(w.consents, func(c consent) bool { return c.Files && c.Project == key }) {
		return
	}
	startsInside := e.Cwd == "" || config.InWorkspace(e.Cwd)
	if startsInside {
		e.Untrusted = slices.Concat([]string{folder}, parents(folder))
	}
	if file := e.projectFileIn(folder, startsInside); file != "" && e.Blocked == "" && !e.Disabled {
		e.Untrusted, e.Blocked = []string{folder}, api.StateNeedsTrust
		e.Advice = fmt.Sprintf("It would load %s from this project, whose files you have not trusted.", file)
	}
}

// projectFileIn returns the program, script or env file that the entry takes from whichever project is open.
func (e *Entry) projectFileIn(folder string, startsInside bool) string {
	if e.EnvFile != "" && config.InWorkspace(e.EnvFile) && exists(e.EnvFilePath(e.Vars)) {
		return e.EnvFile
	}
	inProject := func(word string) bool {
		return strings.Contains(word, "${workspaceFolder}") || startsInside && config.InWorkspace(word) &&
			exists(filepath.Join(folder, strings.TrimPrefix(e.Cwd, "${workspaceFolder}"), word))
	}
	if filepath.Base(e.Command) != e.Command && inProject(e.Command) {
		return e.Command
	}
	if !interpreters.MatchString(filepath.Base(e.Command)) {
		return ""
	}
	for _, arg := range e.Args {
		switch {
		case arg == "-m" || arg == "-c" || arg == "-e" || arg == "-y" || arg == "--yes":
			return "" // a module, a program text or a package follows
		case strings.HasPrefix(arg, "-") || arg == "run":
		case inProject(arg):
			return arg
		default:
			return ""
		}
	}
	return ""
}
