package importer

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/mod/semver"

	"roo-mcp-sidecar/hub/internal/store"
)

// Other clients run a copy of the binary in the state folder, since an update
// removes an extension's folder, and npx's cache comes and goes.
const (
	programFolder = "bin"
	versionFile   = "version"
)

// ProgramPath is where [KeepProgram] puts the copy.
func ProgramPath(state *store.Dir) string {
	if runtime.GOOS == "windows" {
		return state.Path(programFolder, "roo-mcp-sidecar.exe")
	}
	return state.Path(programFolder, "roo-mcp-sidecar")
}

// KeepProgram makes the copy.
func KeepProgram(state *store.Dir, program, version string) error {
	kept := ProgramPath(state)
	if program == kept {
		return nil
	}
	content, err := os.ReadFile(program)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(kept), 0o700)); err != nil {
		return err
	}
	if runtime.GOOS == "windows" { // where a running program can be moved, but not replaced
		_ = os.Rename(kept, kept+".old")
	}
	if err := store.WriteFile(kept, content, 0o700); err != nil {
		return err
	}
	return store.WriteFile(state.Path(programFolder, versionFile), []byte(version), 0o600)
}

// RefreshProgram replaces a copy that is of an older release.
func RefreshProgram(state *store.Dir, program, version string) error {
	kept, err := store.ReadFile(state.Path(programFolder, versionFile))
	if err != nil || program == "" || semver.Compare("v"+version, "v"+string(kept)) <= 0 {
		return nil //nolint:nilerr // no client is connected
	}
	return KeepProgram(state, program, version)
}
