//go:build linux || darwin

package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/proc"
)

// neededToRun lists what a program must read in order to start: itself, its interpreter and its package.
func neededToRun(program proc.Program, home string) (paths []string) {
	tooWide := []string{home, filepath.Join(home, ".local")}
	add := func(file string) {
		for _, path := range linkAndTarget(file) {
			root := installRoot(path)
			if slices.ContainsFunc(tooWide, func(wide string) bool { return under(wide, root) }) {
				paths = append(paths, path)
			} else {
				paths = append(paths, root)
			}
		}
	}
	add(program.Path)
	if interpreter := program.Interpreter(); interpreter != "" {
		add(interpreter)
		return paths
	}
	// The program may be an interpreter itself, and then its first operand is the script.
	if i := slices.IndexFunc(program.Args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 {
		script := program.Args[i]
		if !filepath.IsAbs(script) {
			script = filepath.Join(program.Dir, script)
		}
		if exists(script) && !isFolder(script) {
			add(script)
		}
	}
	return paths
}

// installRoot returns the folder that was installed along with a file, or else the file.
func installRoot(file string) string {
	if before, _, found := strings.Cut(file, "/node_modules/"); found {
		return before + "/node_modules"
	}
	if name := filepath.Base(filepath.Dir(file)); name == "bin" || name == "shims" {
		return filepath.Dir(filepath.Dir(file))
	}
	for dir := filepath.Dir(file); dir != "/"; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "package.json")) || exists(filepath.Join(dir, "pyproject.toml")) {
			return dir
		}
	}
	return file
}
