package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/redact"
)

// Launch is an entry with its variables expanded. It holds secrets, so it is
// never stored, logged or shown.
type Launch struct {
	Type            string
	ProtocolVersion string

	Command string
	Args    []string
	Env     map[string]string // the env file's variables, with the entry's on top
	Cwd     string
	Sandbox *Sandbox // with absolute paths

	URL            string
	Headers        map[string]string
	CAFile         string
	ClientCertFile string
	ClientKeyFile  string // empty if the key is in the certificate's file
	OAuth          *OAuth

	Secrets []string // values to mask in logs and errors
	Keys    []string // those of them to mask in results too

	// These come from the caller, not the entry, and do not tell launches apart.
	Name     string
	Project  string // the folder whose file holds the entry; empty for a global one
	StateDir string
	// Untrusted are the folders, from Cwd upward, from which no launcher may load code or settings.
	Untrusted    []string
	GlobalConfig string     // which a sandboxed server may not change
	Inherited    *Inherited // nil for that of the process that starts the server
}

// Inherited is what a server gets of its caller's environment.
type Inherited struct {
	Passed   []string // as NAME=value
	Withheld []string // the names of the others
}

// Resolve expands the entry's variables and reads its env file. A secret that
// has no value gives a [*MissingSecretError].
func (e Entry) Resolve(v Vars) (Launch, error) {
	if err := e.checkUnmasked(); err != nil {
		return Launch{}, err
	}
	x := expander{Vars: v}
	e = e.mapValues(x.expand)
	if x.err != nil {
		return Launch{}, x.err
	}
	l := Launch{
		Type: e.Type, Command: e.Command, Args: e.Args, Env: e.Env, Sandbox: e.Sandbox,
		URL: e.URL, Headers: e.Headers, CAFile: within(v.DefaultCwd, e.CAFile), OAuth: e.OAuth,
		ClientCertFile: within(v.DefaultCwd, e.ClientCertFile), ClientKeyFile: within(v.DefaultCwd, e.ClientKeyFile),
		ProtocolVersion: e.ProtocolVersion,
	}
	if e.Type == Stdio {
		l.Cwd = cmp.Or(within(v.DefaultCwd, e.Cwd), v.DefaultCwd)
	} else if !isWebAddress(e.URL) {
		return Launch{}, errors.New(`with its variables expanded, "url" ` + addressAdvice)
	}
	if l.OAuth != nil {
		l.OAuth.PrivateKeyFile = within(v.DefaultCwd, l.OAuth.PrivateKeyFile)
	}
	if l.Sandbox != nil {
		if err := l.Sandbox.locate(v.DefaultCwd); err != nil {
			return Launch{}, err
		}
	}
	if path := within(v.DefaultCwd, e.EnvFile); path != "" {
		env, err := readEnvFile(path)
		if err != nil {
			return Launch{}, fmt.Errorf(`"envFile" %s cannot be read: %w`, redact.NewMasker(x.secrets).Mask(path), err)
		}
		maps.Copy(env, e.Env)
		l.Env, e.Env = env, env
	}
	x.noteEntry(e)
	l.Secrets, l.Keys = slices.Compact(slices.Sorted(slices.Values(x.secrets))), redact.Distinct(x.keys)
	return l, nil
}

// expandPath is empty if a variable has no value. Resolve says which.
func expandPath(v Vars, folder, path string) string {
	path, err := v.Expand("", path)
	if err != nil {
		return ""
	}
	return within(folder, path)
}

// EnvFilePath is the file that Resolve reads, or empty if there is none.
func (e Entry) EnvFilePath(v Vars) string { return expandPath(v, v.DefaultCwd, e.EnvFile) }

// EnvFileNames lists the variables that the env file sets, if it can be read.
func (e Entry) EnvFileNames(v Vars) []string {
	env, _ := readEnvFile(e.EnvFilePath(v))
	return slices.Sorted(maps.Keys(env))
}

// WatchedPaths lists the files and folders whose changes restart the server.
func (e Entry) WatchedPaths(v Vars) (paths []string) {
	for _, path := range e.WatchPaths {
		paths = append(paths, expandPath(v, v.DefaultCwd, path))
	}
	// Roo restarts a server that was built from its template when it is rebuilt.
	isBuilt := func(arg string) bool { return strings.HasSuffix(filepath.ToSlash(arg), "build/index.js") }
	if i := slices.IndexFunc(e.Args, isBuilt); i >= 0 {
		paths = append(paths, expandPath(v, cmp.Or(expandPath(v, v.DefaultCwd, e.Cwd), v.DefaultCwd), e.Args[i]))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}
