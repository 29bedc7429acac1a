package launcher

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/proc"
)

var (
	uvxOptions = strings.Fields(`--from --with -w --with-requirements --python -p --index --default-index --index-url -i
		--extra-index-url --find-links -f --constraints -c --overrides --prerelease --exclude-newer --config-file`)
	uvxSwitches = strings.Fields(`--quiet -q --isolated --no-config --native-tls --no-progress --no-build
		--compile-bytecode`)
)

// uvxInstallArgs turns the arguments of uvx into those that install the same package and run none of it.
// It returns nil if it does not know an option, since it could take that option's value for the package.
func uvxInstallArgs(args []string) []string {
	hasFrom := false
	for i := 0; i < len(args); i++ {
		name, _, joined := strings.Cut(args[i], "=")
		hasFrom = hasFrom || name == "--from"
		switch {
		case !strings.HasPrefix(name, "-") && hasFrom:
			return slices.Concat(args[:i], []string{"python", "-c", ""})
		case !strings.HasPrefix(name, "-"):
			return slices.Concat(args[:i], []string{"--from", args[i], "python", "-c", ""})
		case joined || slices.Contains(uvxSwitches, name):
		case slices.Contains(uvxOptions, name):
			i++
		default:
			return nil
		}
	}
	return nil
}

// installUvx gives a sandboxed uvx the network for its install alone. The server then runs from what was fetched.
func (l launcher) installUvx(ctx context.Context, program proc.Program) error {
	install := program
	install.Args = uvxInstallArgs(program.Args)
	if filepath.Base(program.Path) != "uvx" || install.Args == nil || l.Sandbox.Network.Any {
		return nil
	}
	l.log(LevelProgress, "Installing with uvx…")
	process, err := l.startInstall(ctx, install, l.ownFolder("files"))
	if err != nil {
		return err
	}
	if _, err := process.Finish(ctx, nil); err != nil {
		const warning = "uvx could not install it, so it runs from an earlier install if there is one: it "
		l.log("warning", warning+err.Error())
	}
	program.Env["UV_OFFLINE"] = "1"
	return ctx.Err()
}
