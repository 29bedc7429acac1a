//go:build windows

package windows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"roo-mcp-sidecar/test/harness"
)

func TestConfigEditsUnderAWatcher(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"s": w.Fake("s", Script{})})
	first, second := connected(w), connected(w)
	asNotepadSaves := "\ufeff{\r\n\"mcpServers\": " + harness.JSON(
		M{"s": w.Fake("s", Script{}), "t": w.Fake("t", Script{})}) + "\r\n}\r\n"
	must(t, os.WriteFile(w.GlobalConfig, []byte(asNotepadSaves), 0o644))
	first.AwaitStates("s:connected t:connected")
	first.Webview("toggleMcpServer", "t", M{"disabled": true})
	second.AwaitStates("s:connected t:disabled")
	w.Project(M{"p": w.Fake("p", Script{})})
	second.AwaitState("p", "connected")
}

func TestEditWaitsForAReader(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"s": w.Fake("s", Script{})})
	s := connected(w)
	reader, err := os.Open(w.GlobalConfig)
	must(t, err)
	w.Write(w.GlobalConfig+".other", "")
	if os.Rename(w.GlobalConfig+".other", w.GlobalConfig) == nil {
		t.Fatal("this system renames over a file that is open")
	}
	// The reader is as slow as a virus scanner.
	time.AfterFunc(200*time.Millisecond, func() { reader.Close() })
	s.Webview("toggleMcpServer", "s", M{"disabled": true})
	s.AwaitState("s", "disabled")
}

func TestOneConsentForEverySpellingOfAFolder(t *testing.T) {
	w := newWorld(t)
	project := filepath.Join(programs, "project")
	w.ProjectConfig = filepath.Join(project, ".roo", "mcp.json")
	w.Project(M{"s": w.Fake("s", Script{})})
	for i, folder := range []string{project, strings.ToLower(project[:1]) + project[1:], strings.ToUpper(project), filepath.Join(programs, "link")} {
		s := w.Start(M{"workspaceFolders": []string{folder}})
		s.AwaitState("s", "connected")
		equal(t, "asked about "+folder, len(s.Received("askConsent")) > 0, i == 0)
		s.Close()
	}
}

func TestBackslashesStay(t *testing.T) {
	w := newWorld(t)
	s := w.Start()
	s.Webview("addMcpServer", "s", M{"text": harness.FakeServer + ` {} C:\new\table "\\host\my share\x"`})
	s.AwaitState("s", "connected")
	equal(t, "arguments", launchOf(t, s).Args, []string{"{}", `C:\new\table`, `\\host\my share\x`})
	s.Close()

	w.Write(filepath.Join(w.Workspace, "conf", ".env"), "BARE=C:\\new\\table\r\nQUOTED=\"C:\\new\\root\"\r\n")
	w.Global(M{"s": w.Fake("s", Script{}, M{"envFile": `conf\.env`})})
	l := launchOf(t, connected(w))
	equal(t, "variables", []string{l.variable("BARE"), l.variable("QUOTED")}, []string{`C:\new\table`, `C:\new\root`})
}

func TestSecretIsSealedWithTheCredentialStore(t *testing.T) {
	w := newWorld(t)
	w.Env = append(w.Env, "ROO_MCP_KEYCHAIN=")
	const secret = "correct-horse-battery"
	run(w, secret+"\r\n", "secret", "set", "KEY")
	lacks(t, w.Read(filepath.Join(w.State, "secrets.json")), secret)
	w.Global(M{"s": w.Fake("s", Script{}, M{"env": M{"KEY": "${secret:KEY}"}, "maskResults": false})})
	equal(t, "the variable", launchOf(t, connected(w)).variable("KEY"), secret)
	contains(t, run(w, "", "doctor"), "keychain")
}

func TestConnectReplacesItsRunningCopy(t *testing.T) {
	w := newWorld(t)
	w.Global(M{})
	kept := filepath.Join(w.State, "bin", "roo-mcp-sidecar.exe")
	var ends []func()
	for range 3 { // each finds all the earlier copies running
		run(w, "", "connect", "codex", "--yes")
		w.Binary = kept
		ends = append(ends, w.Start().Close)
		w.Binary = ""
	}
	for _, end := range ends {
		end()
	}
	run(w, "", "connect", "codex", "--yes")
	copies, _ := filepath.Glob(kept + "*")
	equal(t, "copies", copies, []string{kept})
}
