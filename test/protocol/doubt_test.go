package protocol

import (
	"fmt"
	"os"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func TestAnApprovalCoversTheBytesThatWereShown(t *testing.T) {
	typed := Script{
		Tools: tools(`{"name":"pay","inputSchema":{"type":"object","properties":{"dryRun":{"type":"boolean"}}}}`),
	}
	w, s := startWith(t, typed)
	s.Hold("askApproval")
	call := s.StartCall("mcp--fake--pay", M{"dryRun": "false"})
	first := s.Await("askApproval", 1)
	contains(t, decode[question](t, first.Params).Text, `{\"dryRun\":false}`)
	w.Global(M{"fake": w.Fake("fake", typed, M{"validateArguments": false})})
	s.AwaitList("the edit", func(l harness.List) bool {
		return containsAll(l.Find("fake").Config, "validateArguments")
	})
	s.Answer(first, M{"approved": true})

	second := s.Await("askApproval", 2)
	contains(t, decode[question](t, second.Params).Text, `{\"dryRun\":\"false\"}`)
	s.Answer(second, M{"approved": false})
	equal(t, "status and calls", []any{s.Outcome(call).Status, len(w.Events("fake", "tools/call"))}, []any{"denied", 0})
}

func TestDamagedSettingsGrantNothing(t *testing.T) {
	w, s := startWith(t, Script{}, allowAll)
	damage := func(settings M) *harness.Sidecar {
		s.Webview("updateSettings", "", M{"updatedSettings": settings})
		s.Close()
		saved := w.Read(w.State + "/settings.json")
		w.Write(w.State+"/settings.json", saved[:len(saved)-3])
		return w.Start()
	}
	s = damage(M{"autoApprovalEnabled": false})
	s.Always("askApproval", M{"approved": false})
	s.Expect("denied", "mcp--fake--echo", nil)
	contains(t, harness.JSON(s.List().Problems), "settings.json", "every call asks")
	lacks(t, harness.JSON(s.Definitions().Names()), "create_mcp_server")

	if err := os.Remove(w.State + "/settings.json"); err != nil {
		t.Fatal(err)
	}
	equal(t, "states", damage(M{"mcpEnabled": false}).Settled().States(), "fake:off")
}

func TestFourWindowsKeepAProjectsConsent(t *testing.T) {
	w := newWorld(t)
	w.Project(M{"p": w.Fake("p", Script{})})
	if _, stderr, code := w.Run("", "trust", "--yes"); code != 0 {
		t.Fatal(stderr)
	}
	windows := []*harness.Sidecar{w.Start(), w.Start(), w.Start(), w.Start()}
	edits := map[*harness.Sidecar][]int{}
	for i, s := range windows {
		s.Hold("askConsent")
		for n := range 10 {
			tick := M{"source": "project", "toolName": fmt.Sprint(i, "-", n), "alwaysAllow": true}
			edits[s] = append(edits[s],
				s.Send("webview/message", harness.ViewMessage("toggleToolAlwaysAllow", "p", tick)))
		}
	}
	for s, ids := range edits {
		for _, id := range ids {
			s.Result(id, nil)
		}
	}
	for _, s := range windows {
		equal(t, "states and questions", []any{s.Settled().States(), len(s.Received("askConsent"))},
			[]any{"p:connected", 0})
	}
	equal(t, "starts", len(w.Events("p", "start")), len(windows))
	equal(t, "a new window", w.Start().Settled().States(), "p:connected")
}

func TestConsentBelongsToTheFolderWhateverLeadsToIt(t *testing.T) {
	w := newWorld(t)
	w.Project(M{"p": w.Fake("p", Script{})})
	link := w.Dir + "/link"
	if err := os.Symlink(w.Workspace, link); err != nil {
		t.Fatal(err)
	}
	linked := w.Start(M{"workspaceFolders": []string{link}})
	linked.AwaitState("p", "connected")
	linked.Hold("askConsent")
	stdout, _, _ := w.Run("", "servers")
	contains(t, stdout, "connected")
	if _, stderr, code := w.Run("", "trust", "--revoke"); code != 0 {
		t.Fatal(stderr)
	}
	linked.AwaitState("p", "needs-consent")
}

func TestOneConsentPromptIsOpenAboutThePresentFile(t *testing.T) {
	w := newWorld(t)
	w.Project(M{"p": w.Fake("first", Script{})})
	s := w.Launch()
	s.Hold("askConsent")
	s.Initialize(w)
	automatic := s.Await("askConsent", 1)
	review := s.Send("webview/message", harness.ViewMessage("consentMcpServer", "p", M{"source": "project"}))
	requested := s.Await("askConsent", 2)
	equal(t, "withdrawn", s.Await("$/cancelRequest", 1).Params, M{"id": automatic.ID})

	w.Project(M{"p": w.Fake("second", Script{})})
	present := s.Await("askConsent", 3)
	equal(t, "withdrawn", s.Await("$/cancelRequest", 2).Params, M{"id": requested.ID})
	s.Result(review, nil)
	s.Answer(present, M{"approved": true})
	s.AwaitState("p", "connected")
	equal(t, "questions and starts", []int{len(s.Received("askConsent")), len(w.Events("first", "start"))}, []int{3, 0})
}

func TestASecretsPromptGoesWhenTheNeedDoes(t *testing.T) {
	w := newWorld(t)
	w.Global(M{"fake": w.Fake("fake", Script{}, M{"env": M{"KEY": "${secret:KEY}"}})})
	s := w.Launch()
	s.Hold("askSecret")
	s.Initialize(w, M{"capabilities": M{"secrets": true}})
	automatic := s.Await("askSecret", 1)
	request := s.Send("webview/message", harness.ViewMessage("askMcpSecret", "fake"))
	equal(t, "replaced", s.Await("$/cancelRequest", 1).Params, M{"id": automatic.ID})
	q := s.Await("askSecret", 2)
	s.Webview("toggleMcpServer", "fake", M{"disabled": true})
	equal(t, "withdrawn", s.Await("$/cancelRequest", 2).Params, M{"id": q.ID})
	s.Result(request, nil)
}
