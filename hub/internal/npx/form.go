package npx

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/proc"
)

// A request is an npx command line that we understand.
type request struct {
	spec    string   // as written, since npx names its folder after that
	name    string   // of the package
	version string   // a version, range or tag; empty for any
	bin     string   // given only with --package
	yes     bool     // which overrides a config that forbids installs
	flags   []string // that are passed on to npm
	args    []string // for the server
}

var (
	registrySpec = regexp.MustCompile(`^((?:@\w[\w.-]*/)?\w[\w.-]*)(?:@([\w^~<>=*][\w.^~<>=*|+ -]*))?$`)
	tarball      = regexp.MustCompile(`(?i)\.(tgz|tar|tar\.gz)$`)
	exactVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-[\w.-]+)?$`)
	tagName      = regexp.MustCompile(`^[A-Za-z]{2}[\w.-]*$`)
	binName      = regexp.MustCompile(`^\w[\w.-]*$`)

	quietFlags  = []string{"-q", "--quiet", "-s", "--silent"}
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
func WithoutCmd(l config.Launch) config.Launch {
	isCmd := onWindows && strings.TrimSuffix(strings.ToLower(l.Command), ".exe") == "cmd"
	runsNpx := len(l.Args) > 2 && strings.EqualFold(l.Args[0], "/c") && l.Args[1] == "npx"
	if isCmd && runsNpx && !strings.ContainsAny(strings.Join(l.Args, ""), `%^&|<>"`) {
		l.Command, l.Args = "npx", l.Args[2:]
	}
	return l
}

// parse understands npx with one package from a registry. For anything else it returns the zero request.
func parse(program proc.Program) (r request) {
	if !isNpx(program.Path) {
		return request{}
	}
	args := program.Args
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		if args[0] == "--" {
			args = args[1:]
			break
		}
		switch flag, value, joined := strings.Cut(args[0], "="); {
		case slices.Contains(quietFlags, args[0]):
		case args[0] == "-y" || args[0] == "--yes":
			r.yes = true
		case slices.Contains(passedFlags, args[0]):
			r.flags = append(r.flags, args[0])
		case flag != "-p" && flag != "--package", r.spec != "", len(args) < 2:
			return request{}
		case joined:
			r.spec = value
		default:
			r.spec, args = args[1], args[1:]
		}
	}
	switch {
	case len(args) == 0:
		return request{}
	case r.spec == "":
		r.spec = args[0]
	default:
		r.bin = args[0]
	}
	match := registrySpec.FindStringSubmatch(r.spec)
	if match == nil || tarball.MatchString(r.spec) || r.bin != "" && !binName.MatchString(r.bin) {
		return request{}
	}
	r.name, r.version, r.args = match[1], match[2], args[1:]
	return r
}

func (r request) understood() bool { return r.name != "" }

func (r request) exact() bool { return exactVersion.MatchString(r.version) }

// mayNameProgram reports whether npx first looks for a program called spec.
func (r request) mayNameProgram() bool { return r.bin == "" && binName.MatchString(r.spec) }
