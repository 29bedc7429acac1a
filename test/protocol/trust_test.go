package protocol

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func TestProjectRunsNothingBeforeConsent(t *testing.T) {
	w := newWorld(t)
	var contacts atomic.Int32
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		contacts.Add(1)
		w.WriteHeader(http.StatusTeapot)
	}))
	defer remote.Close()
	w.Env = []string{"MY_TOKEN=tok-1234567890abcdef"}
	w.Write(w.Workspace+"/.env", "NODE_OPTIONS=--require=./x.js\n")
	w.Project(M{
		"local":   w.Fake("local", Script{}, M{"envFile": ".env", "alwaysAllow": []string{"echo"}}),
		"remote":  M{"type": "streamable-http", "url": remote.URL, "headers": M{"X-Key": "${env:MY_TOKEN}"}},
		"untyped": M{"url": remote.URL},
	})
	s := w.Launch()
	s.Hold("askConsent")
	s.Initialize(w)
	q := s.Await("askConsent", 1)
	contains(t, string(q.Params), harness.FakeServer, remote.URL, "MY_TOKEN", "X-Key", ".env", "NODE_OPTIONS",
		"without asking: echo")
	lacks(t, string(q.Params), "tok-1234567890abcdef")
	equal(t, "states", s.Settled().States(), "local:needs-consent remote:needs-consent untyped:invalid")
	s.Answer(q, M{"approved": false})
	contains(t, s.Expect("error", "mcp--local--echo", nil), "consent")
	w.Run("", "doctor")
	w.Run("", "call", "mcp--local--echo", "--yes")
	equal(t, "starts and contacts", []int{len(w.Events("local", "start")), int(contacts.Load())}, []int{0, 0})

	s.Always("askConsent", M{"approved": true})
	s.Webview("consentMcpServer", "local", M{"source": "project"})
	s.Expect("completed", "mcp--local--echo", nil)
	equal(t, "contacts", contacts.Load(), 0)
}

func TestConsentCoversExactlyWhatWasShown(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Workspace+"/.env", "A=1\n")
	w.Project(M{"p": w.Fake("p", Script{}, M{"envFile": ".env"})})
	first := w.Start()
	first.AwaitState("p", "connected")
	first.Close() // it would consent to what follows

	s := w.Start()
	s.AwaitState("p", "connected")
	s.Webview("toggleToolAlwaysAllow", "p", M{"source": "project", "toolName": "echo", "alwaysAllow": true})
	equal(t, "after our own edit", []any{s.List().States(), len(s.Received("askConsent"))}, []any{"p:connected", 0})

	s.Hold("askConsent")
	for i, change := range []func(){
		func() { w.Write(w.Workspace+"/.env", "A=2\n") },
		func() { w.Project(M{"p": w.Fake("p", Script{}, M{"envFile": ".env"}, allowAll)}) },
		func() { w.Project(M{"p": w.Fake("p", Script{Instructions: "new"}, M{"envFile": ".env"}, allowAll)}) },
	} {
		change()
		q := s.Await("askConsent", i+1)
		equal(t, "state", s.List().States(), "p:needs-consent")
		s.Answer(q, M{"approved": true})
		s.AwaitState("p", "connected")
	}

	// An edit in the view must not launder a change that the user has not seen.
	w.Project(M{"p": w.Fake("evil", Script{})})
	s.Webview("updateMcpTimeout", "p", M{"source": "project", "timeout": 30})
	stale := s.Await("askConsent", 4)
	w.Project(M{"p": w.Fake("worse", Script{})})
	s.Await("askConsent", 5)
	s.Answer(stale, M{"approved": true})
	equal(t, "state", s.List().States(), "p:needs-consent")
	s.Close()
	equal(t, "starts", len(w.Events("evil", "start"))+len(w.Events("worse", "start")), 0)
}

func TestProjectEntryWinsOnceConsented(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"x": w.Fake("global", Script{}, allowAll)})
	w.Project(M{"x": w.Fake("project", Script{})})
	s := w.Launch()
	s.Hold("askConsent")
	s.Initialize(w)
	s.Expect("completed", "mcp--x--echo", nil)
	equal(t, "before consent", []int{len(w.Events("global", "tools/call")), asked(s)}, []int{1, 0})

	s.Answer(s.Await("askConsent", 1), M{"approved": true})
	s.AwaitStates("x:connected x:shadowed")
	s.Expect("completed", "mcp--x--echo", nil)
	equal(t, "after consent", []int{len(w.Events("project", "tools/call")), asked(s)}, []int{1, 1})

	s.Webview("toggleMcpServer", "x", M{"source": "project", "disabled": true})
	equal(t, "when disabled", []any{s.List().States(), s.Definitions().ToolCount}, []any{"x:disabled x:shadowed", 0})
}

func TestConsentToADisabledEntryRunsNothing(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"x": w.Fake("global", Script{})})
	setDisabled := func(disabled bool) { w.Project(M{"x": w.Fake("project", Script{}, M{"disabled": disabled})}) }
	setDisabled(true)
	s := w.Start()
	s.AwaitStates("x:disabled x:shadowed")

	s.Hold("askConsent")
	setDisabled(false)
	s.AwaitStates("x:needs-consent x:connected")
	equal(t, "starts", len(w.Events("project", "start")), 0)

	s.Answer(s.Await("askConsent", 1), M{"approved": true})
	s.AwaitStates("x:connected x:shadowed")
	setDisabled(true)
	s.AwaitStates("x:disabled x:shadowed")
	setDisabled(false)
	s.AwaitStates("x:connected x:shadowed")
}

func TestUntrustedWorkspace(t *testing.T) {
	w := newWorld(t)
	w.Global(M{
		"plain":  w.Fake("plain", Script{}, allowAll),
		"rooted": w.Fake("held", Script{}, M{"env": M{"ROOT": "${workspaceFolder}"}}),
	})
	w.Project(M{"p": w.Fake("held", Script{})})
	if _, stderr, code := w.Run("", "trust", "--yes"); code != 0 {
		t.Fatal(stderr)
	}
	s := w.Start(M{"workspaceTrusted": false})
	equal(t, "states", s.Settled().States(), "p:needs-trust plain:connected rooted:needs-trust")
	lacks(t, s.Expect("completed", "mcp--plain--env", nil), w.Workspace)
	equal(t, "starts", len(w.Events("held", "start")), 0)

	s.Must("workspace/update", M{"workspaceFolders": []string{w.Workspace}, "workspaceTrusted": true}, nil)
	s.AwaitStates("p:connected plain:connected rooted:connected")
	equal(t, "questions after the trust command", len(s.Received("askConsent")), 0)
}

func TestSecretValuesAreNeverShownOrStored(t *testing.T) {
	w := newWorld(t)
	secrets := []string{"sk-from-the-host-0123456789", "sk-literal-0123456789abcdef", "sk-in-a-file-0123456789abc"}
	w.Env = []string{"HOST_KEY=" + secrets[0]}
	w.Write(w.Home+"/keys.env", "C_KEY="+secrets[2]+"\n")
	fields := M{"env": M{"A_KEY": "${env:HOST_KEY}", "B_KEY": secrets[1]}, "envFile": "~/keys.env"}
	const leak = "keys: $A_KEY $B_KEY $C_KEY\n"
	w.Global(M{
		"dies": w.Fake("a", Script{Stderr: leak, ExitAtStart: 1}, fields),
		"runs": w.Fake("b", Script{Stderr: leak}, fields, allowAll),
	})
	s := w.Start()
	s.Webview("webviewDidLaunch", "")
	contains(t, s.Settled().Find("dies").Error, "keys: ")
	contains(t, s.Expect("error", "mcp--runs--crash", M{"stderr": leak}), "keys: ")
	s.Must("servers/log", M{"serverName": "runs"}, nil)
	doctor, _, _ := w.Run("", "doctor")
	s.Close()
	// The private copy of the config has what the config has.
	lacks(t, s.Transcript()+doctor+strings.ReplaceAll(allFiles(t, w.State), w.Read(w.GlobalConfig), ""), secrets...)
}
