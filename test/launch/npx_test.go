//go:build linux

package launch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func npxWorld(t *testing.T, args ...string) (*harness.World, *registry) {
	t.Parallel()
	w := harness.NewWorld(t)
	r := newRegistry(t, w)
	r.publish("1.0.0", "")
	w.Global(M{"s": M{"command": "npx", "args": args}})
	return w, r
}

// running starts a window, and checks which release its server is.
func running(w *harness.World, version string) *harness.Sidecar {
	w.T.Helper()
	s := connected(w)
	harness.Eventually(w.T, "the server to name its release", func() bool {
		return strings.Contains(logOf(s), "release ")
	})
	contains(w.T, logOf(s), "release "+version+" from")
	return s
}

func remember(s *harness.Sidecar, name string) {
	s.Expect("completed", "mcp--s--create_entities",
		M{"entities": []M{{"name": name, "entityType": "fact", "observations": []string{}}}})
}

func memories(s *harness.Sidecar) string { return s.Expect("completed", "mcp--s--read_graph", M{}) }

func processes(s *harness.Sidecar) string { return fmt.Sprint(descendants(s.Cmd.Process.Pid)) }

// inCache returns the one path in npx's copy of the package that matches.
func inCache(t *testing.T, w *harness.World, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(w.Home, ".npm", "_npx", "*", pattern))
	if len(paths) != 1 {
		t.Fatalf("%s matches %q", pattern, paths)
	}
	return paths[0]
}

func npm(t *testing.T, w *harness.World, args ...string) {
	cmd := exec.Command("npm", args...)
	cmd.Dir, cmd.Env = w.Workspace, w.Command().Env
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestExactVersionRunsWithoutNpmOrRegistry(t *testing.T) {
	w, r := npxWorld(t, "-y", packageName+"@1.0.0", "a b", "--yes", "$HOME")
	r.publish("1.1.0", "")
	s := running(w, "1.0.0")
	contains(t, logOf(s), "Installing "+packageName+"@1.0.0", `with ["a b","--yes","$HOME"]`)
	contains(t, processes(s), "/.bin/mcp-memory")
	lacks(t, processes(s), "npm exec", "bin/npx")
	s.Close()

	r.Close()
	running(w, "1.0.0").Close()
	must(t, os.RemoveAll(filepath.Join(w.State, "npx")))
	must(t, os.RemoveAll(filepath.Join(w.Home, ".npm", "_cacache")))
	lacks(t, logOf(running(w, "1.0.0")), "Installing")
}

func TestAnUntouchedCopyFollowsItsRangeOnceNothingRunsFromIt(t *testing.T) {
	for spec, want := range map[string]string{"": "2.0.0", "@^1.0.0": "1.1.0"} {
		t.Run(spec, func(t *testing.T) {
			w, r := npxWorld(t, "-y", packageName+spec)
			r.publish("1.0.0", "echo 1 >generated")
			first := running(w, "1.0.0")
			_, before := r.counts()
			running(w, "1.0.0").Close()
			_, after := r.counts()
			equal(t, "requests by npm while nothing is new", after, before)

			r.publish("1.1.0", "")
			r.publish("2.0.0", "")
			running(w, "1.0.0").Close()
			first.Close()
			running(w, want).Close()
			release := filepath.Dir(inCache(t, w, "node_modules/@acme/memory/only-in-"+want))
			equal(t, "the first release's file exists", exists(filepath.Join(release, "generated")), false)
			r.Close()
			running(w, want)
		})
	}
}

func TestACopyWithDataWaitsForUpdate(t *testing.T) {
	w, r := npxWorld(t, "-y", packageName)
	s := running(w, "1.0.0")
	remember(s, "tea")
	w.Write(inCache(t, w, "node_modules/@acme/memory/dist/shipped-data.txt"), "edited")
	r.publish("1.1.0", "")
	doctor, _, _ := w.Run("", "doctor")
	contains(t, doctor, "1.1.0 is waiting", "roo-mcp-sidecar update")
	remember(s, "milk")
	contains(t, memories(s), "tea", "milk")

	_, shown, code := w.Run("", "update", "--yes")
	contains(t, shown, "1.0.0 → 1.1.0", "dist/memory.jsonl", "dist/shipped-data.txt",
		"another window or agent is running")
	lacks(t, shown, "index.js")
	equal(t, "exit code", code, 1)
	s.Close()

	// Without the list of installed files, as for a copy that npx made, the answer is the same.
	must(t, os.RemoveAll(filepath.Join(w.State, "npx")))
	_, shown, _ = w.Run("n\n", "update")
	contains(t, shown, "dist/memory.jsonl")
	lacks(t, shown, "index.js")
	s = running(w, "1.0.0")
	contains(t, harness.JSON(s.List().Find("s").ErrorHistory), "1.1.0 is waiting")

	s.Webview("updateMcpServer", "s")
	s.AwaitState("s", "connected")
	contains(t, memories(s), "tea", "milk")
	inCache(t, w, "node_modules/@acme/memory/only-in-1.1.0")
	equal(t, "an edited file", w.Read(inCache(t, w, "node_modules/@acme/memory/dist/shipped-data.txt")), "edited")
}

func TestDataSavedUnderNpxItselfIsStillThere(t *testing.T) {
	w, _ := npxWorld(t)
	asWritten := M{"s": M{"command": "npx", "args": []string{"-y", "--loglevel=error", packageName}}}
	w.Global(asWritten)
	s := running(w, "1.0.0")
	contains(t, processes(s), "npm exec")
	remember(s, "tea")
	s.Close()

	w.Global(M{"s": M{"command": "npx", "args": []string{"-y", packageName}}})
	s = running(w, "1.0.0")
	lacks(t, processes(s)+logOf(s), "npm exec", "Installing")
	contains(t, memories(s), "tea")
	remember(s, "milk")
	s.Close()

	w.Global(asWritten)
	contains(t, memories(running(w, "1.0.0")), "tea", "milk")
}

// stall makes a release whose install script waits until it is let go.
func stall(w *harness.World, r *registry, version string) (await, letGo func()) {
	began, free := filepath.Join(w.Dir, "began"), filepath.Join(w.Dir, "free")
	r.publish(version, fmt.Sprintf(`echo >>'%s'; until [ -e '%s' ]; do sleep 0.05; done; echo >built`, began, free))
	return func() { harness.Eventually(w.T, "the install script", func() bool { return exists(began) }) }, func() { w.Write(free, "") }
}

// powerCut kills a window and all below it, so that nothing can tidy up.
func powerCut(s *harness.Sidecar) {
	below := descendants(s.Cmd.Process.Pid)
	for pid := range below {
		_ = harness.Signal(pid, "STOP") // it may have ended
	}
	_ = s.Cmd.Process.Kill()
	<-s.Exited()
	for pid := range below {
		_ = harness.Signal(pid, "KILL")
	}
}

func TestInterruptedInstallIsMadeAnew(t *testing.T) {
	w, r := npxWorld(t, "-y", packageName+"@1.1.0")
	await, letGo := stall(w, r, "1.1.0")
	s := w.Start()
	await()
	powerCut(s)
	letGo()
	running(w, "1.1.0").Close()
	inCache(t, w, "node_modules/@acme/memory/built")

	// What npx itself leaves when it is cut off earlier, and then fails on with exit code 127.
	for _, name := range []string{"node_modules/.bin", "node_modules/.package-lock.json", "package.json"} {
		must(t, os.RemoveAll(inCache(t, w, name)))
	}
	running(w, "1.1.0")
}

func TestInterruptedOrFailedUpdateLosesNothing(t *testing.T) {
	w, r := npxWorld(t, "-y", packageName)
	s := running(w, "1.0.0")
	remember(s, "tea")
	s.Close()
	await, _ := stall(w, r, "1.1.0")
	s = running(w, "1.0.0")
	s.Send("webview/message", harness.ViewMessage("updateMcpServer", "s"))
	await()
	powerCut(s)

	r.publish("1.2.0", "echo no compiler >&2; exit 1")
	_, failure, _ := w.Run("", "update", "--yes")
	contains(t, failure, "no compiler")
	contains(t, memories(running(w, "1.0.0")), "tea")
}

func TestTwoCallersInstallOnce(t *testing.T) {
	w, r := npxWorld(t, "-y", packageName)
	await, letGo := stall(w, r, "1.1.0")
	first := w.Start()
	await()
	contains(t, first.List().Find("s").Error, "Installing "+packageName)
	second := w.Start(M{"stateDir": filepath.Join(w.Dir, "other-state")})
	harness.Eventually(t, "the second to wait", func() bool {
		return strings.Contains(logOf(second), "Waiting for another process")
	})
	letGo()
	first.AwaitState("s", "connected")
	second.AwaitState("s", "connected")
	downloads, _ := r.counts()
	equal(t, "downloads and runs of the install script", []any{downloads, w.Read(filepath.Join(w.Dir, "began"))},
		[]any{1, "\n"})
}

func TestProjectsCopyAndGlobalCopyComeFirst(t *testing.T) {
	w, r := npxWorld(t, "-y", packageName)
	w.Write(filepath.Join(w.Home, ".npmrc"),
		w.Read(filepath.Join(w.Home, ".npmrc"))+"prefix="+filepath.Join(w.Home, "global")+"\n")
	r.publish("1.1.0", "")
	r.publish("1.2.0", "")
	running(w, "1.2.0").Close()

	npm(t, w, "install", "--global", packageName+"@1.1.0")
	running(w, "1.1.0").Close()

	w.Write(filepath.Join(w.Workspace, "package.json"), "{}")
	npm(t, w, "install", packageName+"@1.0.0")
	for version, args := range map[string][]string{"1.0.0": {packageName}, "1.2.0": {"-y", "--package", packageName + "@1.2.0", "mcp-memory"}} {
		w.Global(M{"s": M{"command": "npx", "args": args}})
		s := running(w, version)
		lacks(t, processes(s), "npm exec")
		s.Close()
	}
}

func TestPrivatePackageThroughTheProjectsConfig(t *testing.T) {
	w, r := npxWorld(t, "-y", packageName)
	r.token = "private-token-123"
	w.Write(filepath.Join(w.Workspace, "package.json"), "{}")
	contains(t, w.Start().Settled().Find("s").Error, "cannot install "+packageName, "401")

	w.Write(filepath.Join(w.Workspace, ".npmrc"), strings.TrimPrefix(r.URL, "http:")+"/:_authToken="+r.token+"\n")
	running(w, "1.0.0").Close()
	r.publish("1.1.0", "")
	running(w, "1.1.0").Close()
	records, _ := filepath.Glob(filepath.Join(w.State, "npx", "*"))
	equal(t, "the record and two lists of files", len(records), 3)
	for _, record := range records {
		lacks(t, w.Read(record), r.token)
	}
}

func TestSandboxedInstall(t *testing.T) {
	needSandbox(t)
	w, r := npxWorld(t)
	r.token = "private-token-123"
	npmrc, key := filepath.Join(w.Home, ".npmrc"), filepath.Join(w.Home, ".ssh", "id")
	w.Write(npmrc, w.Read(npmrc)+strings.TrimPrefix(r.URL, "http:")+"/:_authToken="+r.token+"\n")
	w.Write(key, "a key")
	entry := M{"command": "npx", "args": []string{"-y", packageName}}
	w.Global(M{"s": entry})
	s := running(w, "1.0.0")
	remember(s, "tea")
	s.Close()

	entry["sandbox"] = true
	w.Global(M{"s": entry})
	s = running(w, "1.0.0")
	lacks(t, processes(s), "npm exec")
	remember(s, "milk")
	s.Close()
	lacks(t, w.Read(inCache(t, w, "node_modules/@acme/memory/dist/memory.jsonl")), "milk")

	r.publish(
		"1.1.0",
		fmt.Sprintf(`! cat '%s' && ! touch '%s/planted' && ! touch '%s/planted' && touch built`, key, w.Home,
			w.Workspace),
	)
	w.Run("", "update", "--yes")
	contains(t, memories(running(w, "1.1.0")), "tea", "milk")
}
