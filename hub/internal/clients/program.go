package clients

import (
	"crypto/rand"
	"errors"
	"io/fs"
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

// KeepProgram makes the copy, unless there is one of a newer release.
func KeepProgram(state *store.Dir, program, version string) error {
	kept := ProgramPath(state)
	keptVersion, _ := store.ReadFile(state.Path(programFolder, versionFile))
	_, missing := os.Stat(kept)
	if program == kept || missing == nil && semver.Compare("v"+version, "v"+string(keptVersion)) < 0 {
		return nil
	}
	content, err := os.ReadFile(program)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(kept), 0o700)); err != nil {
		return err
	}
	if err := replaceProgram(kept, content); err != nil {
		return err
	}
	return store.WriteFile(state.Path(programFolder, versionFile), []byte(version), 0o600)
}

// replaceProgram also works on Windows, where a running program can be moved,
// but neither replaced nor removed.
func replaceProgram(path string, content []byte) error {
	err := store.WriteFile(path, content, 0o700)
	aside := path + ".old-" + rand.Text()
	if err != nil && runtime.GOOS == "windows" && os.Rename(path, aside) == nil {
		if err = store.WriteFile(path, content, 0o700); err != nil {
			return errors.Join(err, os.Rename(aside, path))
		}
	}
	folder := filepath.Dir(path)
	earlier, _ := fs.Glob(os.DirFS(folder), "*.old-*")
	for _, name := range earlier {
		_ = os.Remove(filepath.Join(folder, name)) // unless it still runs
	}
	return err
}

// RefreshProgram replaces a copy that is of an older release.
func RefreshProgram(state *store.Dir, program, version string) error {
	kept, err := store.ReadFile(state.Path(programFolder, versionFile))
	if err != nil || program == "" || semver.Compare("v"+version, "v"+string(kept)) <= 0 {
		return nil //nolint:nilerr // no client is connected
	}
	return KeepProgram(state, program, version)
}
