package launcher

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/npx"
	"roo-mcp-sidecar/hub/internal/proc"
)

var npmFiles = []string{".npmrc", "node_modules/.bin"}

// loadedFiles are what each launcher loads from the folder that it starts in, or from those above.
// npx and python are here for when a shell runs them. Run directly, they are made to skip the project.
var loadedFiles = map[string][]string{
	"npx": npmFiles, "npm": slices.Concat(npmFiles, []string{"package.json"}),
	"pnpm": pnpmFiles, "pnpx": pnpmFiles,
	"yarn":   {".yarnrc.yml", ".yarnrc", ".npmrc"},
	"bunx":   slices.Concat(npmFiles, []string{"bunfig.toml"}),
	"bun":    {"bunfig.toml", ".npmrc", ".env", ".env.local"},
	"deno":   {"deno.json", "deno.jsonc", ".npmrc"},
	"tsx":    {"tsconfig.json"},
	"uv":     {"pyproject.toml", "uv.toml", ".venv", ".python-version"},
	"python": {"*.py", "*/__init__.py"},
	"poetry": {"pyproject.toml"}, "pipenv": {"Pipfile"}, "bundle": {"Gemfile", ".bundle"},
	"go": {"go.work", "go.mod"}, "cargo": {".cargo", "rust-toolchain*"},
	"dotnet": {"global.json", "[Nn]u[Gg]et.[Cc]onfig"}, "dnx": {"global.json", "[Nn]u[Gg]et.[Cc]onfig"},
	"make": {"[Mm]akefile"}, "compose": {"*compose.y*ml"},
}

var (
	pnpmFiles = []string{".npmrc", "pnpm-workspace.yaml", ".pnpmfile.*"}
	shells    = regexp.MustCompile(`^((ba|z|da)?sh|fish|env|cmd|pwsh|powershell)$`)
	// A version or an ending is no part of a launcher's name.
	nameEnding  = regexp.MustCompile(`[\d.]*(\.(exe|cmd|bat))?$`)
	wordPattern = regexp.MustCompile(`[^\s"'` + "`" + `;&|()=]+`)
	shellScript = regexp.MustCompile(`^#!.*\b(ba|z|da)?sh\b`)
	nodeLoads   = regexp.MustCompile(`^(-r|-e|--eval|--require|--import|--(experimental-)?loader)(=|$)`)
)

// runModule is python -m without the current folder among the places to import from.
const runModule = `import sys; sys.path[:] = filter(None, sys.path); import runpy; ` +
	`runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)`

func nameOf(command string) string {
	return nameEnding.ReplaceAllString(strings.ToLower(filepath.Base(command)), "")
}

// leavesProject reports whether an argument keeps uv away from the folder that it starts in.
func leavesProject(arg string) bool { return arg == "tool" || strings.HasPrefix(arg, "--directory") }

// skipProject keeps a launcher from loading code or settings from a project that
// is not trusted. If it cannot, and the project has such files, it fails.
func skipProject(program proc.Program, untrusted []string) (proc.Program, error) {
	name, words := nameOf(program.Path), program.Args
	var patterns []string
	switch {
	case len(untrusted) == 0, npx.Runs(program):
	case name == "python" || name == "py":
		i := slices.IndexFunc(words, func(arg string) bool { return arg == "-m" || !strings.HasPrefix(arg, "-") })
		if i >= 0 && words[i] == "-m" {
			program.Args = slices.Concat(words[:i], []string{"-c", runModule}, words[i+1:])
		} else if i > 0 && words[i-1] == "-c" || slices.Contains(words, "-m") {
			patterns = loadedFiles["python"]
		}
	case name == "node":
		for i := 0; i < len(words) && strings.HasPrefix(words[i], "-"); i++ {
			if nodeLoads.MatchString(words[i]) {
				patterns = []string{"node_modules", "tsconfig.json"}
			}
		}
	case name == "uv" && slices.ContainsFunc(words, leavesProject):
	case name == "docker" && len(words) > 0:
		patterns = loadedFiles[words[0]]
	case loadedFiles[name] != nil:
		patterns = loadedFiles[name]
	default:
		for _, word := range wordPattern.FindAllString(shellText(program), -1) {
			patterns = append(patterns, loadedFiles[nameOf(word)]...)
		}
	}
	for _, folder := range slices.Concat([]string{program.Dir}, untrusted) {
		for _, pattern := range patterns {
			if found, _ := fs.Glob(os.DirFS(folder), pattern); len(found) > 0 {
				return program, npx.UntrustedError(filepath.Join(folder, found[0]))
			}
		}
	}
	return program, nil
}

// shellText returns the commands that a shell or a shell script would run, or nothing for another program.
func shellText(program proc.Program) string {
	const longest = 64 << 10
	read := func(path string) string {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > longest {
			return ""
		}
		text, _ := os.ReadFile(path)
		return string(text)
	}
	if shells.MatchString(nameOf(program.Path)) && len(program.Args) > 0 {
		return strings.Join(program.Args, " ") + "\n" + read(program.Args[0])
	}
	if text := read(program.Path); shellScript.MatchString(text) {
		return text
	}
	return ""
}
