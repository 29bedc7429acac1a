package npx

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/proc"
)

// A request is an npx command line that we understand.
type request struct {
	spec    string   // as written, since npx names its folder after that
	name    string   // of the package
	version string   // a version, range or tag; empty for any
	bin     string   // given only with --package
	yes     bool     // which overrides a config that forbids installs
	flags   []string // that npm has to hear
	args    []string // for the server
}

var (
	registrySpec = regexp.MustCompile(`^((?:@\w[\w.-]*/)?\w[\w.-]*)(?:@([\w^~<>=*][\w.^~<>=*|+ -]*))?$`)
	tarball      = regexp.MustCompile(`(?i)\.(tgz|tar|tar\.gz)$`)
	exactVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-[\w.-]+)?$`)
	tagName      = regexp.MustCompile(`^[A-Za-z]{2}[\w.-]*$`)
	binName      = regexp.MustCompile(`^\w[\w.-]*$`)

	idleFlags   = []string{"-q", "--quiet", "-s", "--silent"}
	passedFlags = []string{"--prefer-offline", "--prefer-online", "--offline", "--ignore-scripts"}
)

// Runs reports whether a program is npx or npm exec.
func Runs(p proc.Program) bool {
	isNpm := strings.TrimSuffix(strings.ToLower(filepath.Base(p.Path)), ".cmd") == "npm"
	return isNpx(p.Path) || isNpm && len(p.Args) > 0 && (p.Args[0] == "exec" || p.Args[0] == "x")
}

func isNpx(path string) bool {
	return slices.Contains([]string{"npx", "npx.cmd", "npx.exe"}, strings.ToLower(filepath.Base(path)))
}

// WithoutCmd undoes the "cmd /c npx" that entries for Windows often have, where
// cmd.exe would only pass the arguments on.
func WithoutCmd(spec proc.Spec) proc.Spec {
	isCmd := onWindows && strings.TrimSuffix(strings.ToLower(spec.Command), ".exe") == "cmd"
	if isCmd && len(spec.Args) > 2 && strings.EqualFold(spec.Args[0], "/c") && spec.Args[1] == "npx" &&
		!strings.ContainsAny(strings.Join(spec.Args, ""), `%^&|<>"`) {
		spec.Command, spec.Args = "npx", spec.Args[2:]
	}
	return spec
}

// parse reads npx's arguments. It knows one package from a registry.
func parse(args []string) (r request, ok bool) {
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		if args[0] == "--" {
			args = args[1:]
			break
		}
		switch flag, value, joined := strings.Cut(args[0], "="); {
		case slices.Contains(idleFlags, args[0]):
		case args[0] == "-y" || args[0] == "--yes":
			r.yes = true
		case slices.Contains(passedFlags, args[0]):
			r.flags = append(r.flags, args[0])
		case flag != "-p" && flag != "--package", r.spec != "", len(args) < 2:
			return r, false
		case joined:
			r.spec = value
		default:
			r.spec, args = args[1], args[1:]
		}
	}
	switch {
	case len(args) == 0:
		return r, false
	case r.spec == "":
		r.spec = args[0]
	default:
		r.bin = args[0]
	}
	match := registrySpec.FindStringSubmatch(r.spec)
	if match == nil || tarball.MatchString(r.spec) || r.bin != "" && !binName.MatchString(r.bin) {
		return r, false
	}
	r.name, r.version, r.args = match[1], match[2], args[1:]
	return r, true
}

func (r request) exact() bool { return exactVersion.MatchString(r.version) }

// mayNameProgram reports whether npx first looks for a program called spec.
func (r request) mayNameProgram() bool { return r.bin == "" && binName.MatchString(r.spec) }
