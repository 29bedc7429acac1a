package workspace

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/textfile"
)

// An Entry is what the files and settings ask of one server. It never changes.
type Entry struct {
	config.Entry
	Ref         api.ServerRef
	Path        string
	Line        int
	MissingType bool
	Warnings    []api.Problem

	AllRules []rules.Rule // those of all layers that are about it, for any agent
	Folder   string       // the workspace, as its rules mean it

	Vars        config.Vars // without secrets
	Untrusted   []string    // as in config.Launch
	RootFolders []string    // nil unless the entry asks for them
	Proxy       string
	NoProxy     []string
	// The settings, where the entry does not say otherwise.
	IsLazy, IsShared, AutoApproves bool
	SharedIn                       string // the workspace, if only its clients share the process
	// LaunchID differs exactly when the server must be started anew.
	LaunchID string

	Consented bool      // always true outside a project's file
	InForce   bool      // this is the entry that its name refers to
	Blocked   api.State // why it may not run; empty if it may
	Advice    string    // what to do about that

	// EarlierTarget is the command line or URL that the user last consented to, if any.
	EarlierTarget string

	agent      string // the one that we serve
	envDigest  string
	terms      consent // what consent to it would cover, without what other layers add
	hadConsent bool    // to this or an earlier version
}

// Remote reports whether the entry has a URL in place of a command.
func (e *Entry) Remote() bool { return e.URL != "" }

func (w *Workspace) newEntry(server config.Server, l *layer, settings Settings) *Entry {
	e := &Entry{
		Entry:        server.Entry,
		Ref:          api.ServerRef{Name: server.Name, Source: l.source, ProjectPath: l.project},
		Path:         l.Path,
		Line:         server.Line,
		MissingType:  server.MissingType,
		Warnings:     problems(server.Warnings...),
		Advice:       server.Invalid,
		IsLazy:       *cmp.Or(server.Entry.Lazy, &settings.Lazy),
		AutoApproves: settings.AutoApprovalEnabled && settings.AlwaysAllowMCP,
	}
	if server.Invalid != "" {
		e.Blocked = api.StateInvalid
	}
	e.Folder = l.project
	if e.Folder == "" && !w.window.Untrusted && len(w.window.Folders) > 0 {
		e.Folder = w.window.Folders[0]
	}
	e.IsShared = !e.Remote() && e.Shared != config.Private && (e.Shared != "" || settings.Shared)
	e.Vars = w.variablesOf(e)
	if e.Shared == config.SharedInWorkspace {
		e.SharedIn = e.Vars.DefaultCwd
	}
	if e.Remote() {
		e.Proxy, e.NoProxy = w.window.Proxy, w.window.NoProxy
	}
	if e.Roots {
		e.RootFolders = append([]string{}, e.Vars.Folders...)
	}
	w.guardProject(e)
	if !e.lacksTrust(w.window) {
		e.envDigest = e.readEnvDigest()
	}
	e.LaunchID, e.terms = e.launchID(), termsOf(e.Entry, e.envDigest)
	e.Consented = l.source != SourceProject
	return e
}

func (w *Workspace) variablesOf(e *Entry) (v config.Vars) {
	neutral := w.State.Path(neutralFolder)
	if !w.window.Untrusted {
		v.Folders = w.window.Folders
	}
	switch project := e.Ref.ProjectPath; {
	case project != "":
		v.WorkspaceFolder, v.DefaultCwd = project, project
	case w.window.Untrusted:
		v.DefaultCwd = neutral // npx and python -m load code from the folder they start in
	case len(v.Folders) > 0:
		v.WorkspaceFolder, v.DefaultCwd = v.Folders[0], v.Folders[0]
	default:
		v.DefaultCwd, _ = os.Getwd()
	}
	if e.IsShared && e.Shared != config.SharedInWorkspace && e.Ref.ProjectPath == "" && !e.dependsOn(v.DefaultCwd) {
		return config.Vars{DefaultCwd: neutral}
	}
	return v
}

// dependsOn reports whether the entry would mean something else in another folder.
func (e *Entry) dependsOn(folder string) bool {
	isRelativePath := func(word string) bool {
		word = filepath.ToSlash(word[strings.Index(word, "=")+1:])
		if word == "" || filepath.IsAbs(word) || word[0] == '/' {
			return false
		}
		_, err := os.Lstat(filepath.Join(folder, word))
		return err == nil || strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../")
	}
	words := slices.AppendSeq(slices.Clone(e.Args), maps.Values(e.Env))
	if filepath.Base(e.Command) != e.Command {
		words = append(words, e.Command)
	}
	return e.UsesWorkspace() || e.Roots || e.Cwd == "" && slices.ContainsFunc(words, isRelativePath)
}

// launchID also keys the cached lists, so what it was for an entry it must stay.
func (e *Entry) launchID() string {
	parts := []string{e.LaunchKey(), e.envDigest, strings.Join(append([]string{e.Proxy}, e.NoProxy...), " ")}
	if e.UsesWorkspace() || !e.Remote() && e.Cwd == "" {
		parts = append(parts, e.Vars.WorkspaceFolder, e.Vars.DefaultCwd)
	}
	parts = append(parts, e.RootFolders...)
	if e.IsShared {
		parts = append(parts, "shared"+e.SharedIn)
	}
	return digest.Of(parts...)
}

func (e *Entry) lacksTrust(window Window) bool {
	return window.Untrusted && (e.Ref.ProjectPath != "" || e.UsesWorkspace())
}

// Expand gives the entry's variables their values, which live only in the result.
func (e *Entry) Expand(secret func(name string) (value string, found bool, err error)) (config.Launch, error) {
	vars := e.Vars
	vars.Secret = secret
	launch, err := e.Resolve(vars)
	launch.Untrusted = e.Untrusted
	if err == nil && e.readEnvDigest() != e.envDigest {
		// What was read may not be what was consented to. The reading that
		// follows the change starts the server again, or asks again.
		return config.Launch{}, errors.New("its env file changed while it was starting; restart it")
	}
	return launch, err
}

// SecretNames lists the secrets that the entry reads.
func (e *Entry) SecretNames() (names []string) {
	for _, ref := range e.References() {
		if ref.Kind == "secret" && !slices.Contains(names, ref.Name) {
			names = append(names, ref.Name)
		}
	}
	return names
}

// readEnvDigest is empty when there is no env file to read; the launch says why.
func (e *Entry) readEnvDigest() string {
	content, err := textfile.ReadBytes(e.EnvFilePath(e.Vars))
	if err != nil {
		return ""
	}
	return digest.Of(string(content))
}
