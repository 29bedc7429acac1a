//go:build linux

package launch

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

// installRuntime installs an interpreter as a version manager does, so that only a login shell finds it.
func installRuntime(w *harness.World) (name string) {
	path := filepath.Join(w.Home, ".acme", "bin", "acme-runtime")
	w.Write(path, "#!/bin/sh\nexec node \"$@\"\n")
	equal(w.T, "the error of chmod", os.Chmod(path, 0o755), nil)
	w.Write(filepath.Join(w.Home, ".profile"), fmt.Sprintf("PATH='%s:%s'\n", filepath.Dir(path), os.Getenv("PATH")))
	return filepath.Base(path)
}

func TestAPackageStartsWhenOnlyTheLoginShellFindsItsInterpreter(t *testing.T) {
	for name, c := range map[string]struct {
		keys        M
		postinstall string
		env         []string
	}{
		"private":            {},
		"shared":             {keys: M{"shared": true, "linger": 0}},
		"sandboxed":          {keys: M{"sandbox": M{"read": []string{"."}}}},
		"run by npx itself":  {keys: M{"args": []string{"-y", "--loglevel=error", packageName}}},
		"needed to install":  {postinstall: "acme-runtime --version"},
		"npx is missing too": {env: []string{"PATH=/no/programs"}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.keys["sandbox"] != nil {
				needSandbox(t)
			}
			w, r := npxWorld(t)
			r.interpreter = installRuntime(w)
			r.publish("1.1.0", c.postinstall)
			entry := M{"command": "npx", "args": []string{"-y", packageName}}
			maps.Copy(entry, c.keys)
			w.Env = c.env
			w.Global(M{"s": entry})
			running(w, "1.1.0").Close()
		})
	}
}
