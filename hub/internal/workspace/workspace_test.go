package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/store"
)

// A machine has a home folder with one repository in it.
type machine struct {
	t                                    *testing.T
	state                                *store.Dir
	home, repo, global, project, managed string
	agent                                string
	servers                              json.RawMessage
	readOnly                             bool
}

func newMachine(t *testing.T) *machine {
	home := realFolder(t.TempDir())
	state, err := store.Open(filepath.Join(home, "state"))
	must(t, err)
	m := &machine{t: t, state: state, home: home, repo: filepath.Join(home, "repo")}
	m.global, m.project, m.managed = state.Path("global.json"), ProjectFile(m.repo), state.Path("managed.json")
	must(t, os.MkdirAll(filepath.Join(m.repo, ".git"), 0o700))
	must(t, os.MkdirAll(filepath.Join(m.repo, "src", "deep"), 0o700))
	m.write(m.managed, `{}`)
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv(PolicyVariable, m.managed)
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m *machine) write(path, content string) {
	must(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(m.t, os.WriteFile(path, []byte(content), 0o600))
}

// open is a new process that starts in a folder.
func (m *machine) open(folder string) (*Workspace, *Reading) {
	latest := &Reading{}
	w := New(context.Background(), Options{
		GlobalPath: m.global, State: m.state, Agent: m.agent, Servers: m.servers, ReadOnly: m.readOnly,
	})
	w.OnChange = func() { *latest = *w.Reading() }
	w.SetWindow(Window{Folders: []string{FindRoot(m.state, folder)}})
	return w, latest
}

func (m *machine) read() *Reading {
	_, r := m.open(m.repo)
	return r
}

func (m *machine) trust(folder string) {
	w, r := m.open(folder)
	waiting := slices.DeleteFunc(slices.Clone(r.Entries), func(e *Entry) bool {
		return e.Blocked != api.StateNeedsConsent
	})
	must(m.t, w.GiveConsent(context.Background(), append(waiting, r.Reviews...)))
}

// outcome is what becomes of a call: "deny", "ask" by a rule, a "prompt" that can be remembered, or "allow".
func outcome(r *Reading, server, tool, arguments string) string {
	for _, e := range r.Entries {
		if e.Ref.Name != server || e.Blocked != "" {
			continue
		}
		switch action := e.RuleSet(nil).Judge(tool, []byte(arguments)).Action; {
		case !e.Offers(tool):
			return "deny"
		case action != "":
			return string(action)
		case slices.Contains(e.AlwaysAllow, tool) || slices.Contains(e.AlwaysAllow, "*"):
			return "allow"
		}
		return "prompt"
	}
	return "deny"
}

func (m *machine) expect(what string, r *Reading, want string) {
	m.t.Helper()
	if got := outcome(r, "db", "drop", `{"name":"a"}`); got != want {
		m.t.Errorf("%s: got %s, want %s (%v)", what, got, want, r.Problems)
	}
}

const (
	openDB   = `{"mcpServers":{"db":{"command":"db","alwaysAllow":["*"]}}}`
	denyDrop = `{"tool":"drop","action":"deny"}`
)

func TestARestrictionAppliesWhereverItIsWritten(t *testing.T) {
	for _, content := range []string{
		`{"rules":[` + denyDrop + `]}`,
		`{"rules":[{"server":"d*","tool":"*","action":"deny"}]}`,
		`{"mcpServers":{"db":{"rules":[` + denyDrop + `]}}}`,
		`{"mcpServers":{"db":{"disabledTools":["drop"]}}}`,
		`{"mcpServers":{"db":{"enabledTools":["read"]}}}`,
		`{"mcpServers":{"db":{"disabled":true}}}`,
		`{"mcpServers":{"db":{"command":"other","disabled":true}}}`,
		`{"mcpServers":{"db":{"command":"other","rules":[` + denyDrop + `]}}}`,
		`{"mcpServers":{"db":{"rules":[{"tool":"drop","action":"dney"}]}}}`,
		`{"mcpServers":{"db":{"rules":[` + denyDrop + `]},"db":{"disabledTools":["x"]}}}`,
		`{"allowedServers":["other *"]}`,
	} {
		for _, source := range []string{SourceProject, SourceLocal, SourceManaged} {
			m := newMachine(t)
			m.write(m.global, openDB)
			m.expect("before", m.read(), "allow")
			path := map[string]string{
				SourceProject: m.project, SourceLocal: LocalFile(m.state, m.repo), SourceManaged: m.managed,
			}[source]
			m.write(path, content)
			m.expect(source+" "+content, m.read(), "deny")
			m.write(ProjectFile(filepath.Join(m.repo, "src")), `{}`)
			_, r := m.open(filepath.Join(m.repo, "src", "deep"))
			m.expect(source+" from an inner project "+content, r, "deny")
		}
	}
}

func TestConsentHoldsWhilePermissionsOnlyShrink(t *testing.T) {
	const allowRead, askAll = `{"tool":"read_*","action":"allow"}`, `{"tool":"drop","action":"ask"}`
	for _, c := range []struct {
		before, after string
		holds         bool
	}{
		{`"rules":[` + denyDrop + `]`, `"rules":[` + denyDrop + `,{"tool":"x","action":"deny"}]`, true},
		{`"alwaysAllow":["a","b"],"alwaysAllowReadOnly":true,"maskResults":false,"roots":true`, `"alwaysAllow":["b"]`, true},
		{`"alwaysAllow":["*"]`, `"alwaysAllow":["a"],"sandbox":true`, true},
		{`"rules":[` + allowRead + `]`, `"rules":[{"tool":"read_a","when":{"n":{"equals":1}},"action":"allow"}]`, true},
		{`"rules":[` + allowRead + `,` + askAll + `]`, `"rules":[{"tool":"dr*","action":"deny"},` + allowRead + `]`, true},
		{`"rules":[` + denyDrop + `]`, `"rules":[]`, true},
		{`"sandbox":{"network":true}`, `"sandbox":{"network":["a.test"],"denyRead":["/a"]}`, true},
		{`"alwaysAllow":["a"]`, `"alwaysAllow":["*"]`, false},
		{`"alwaysAllow":["readOnly"]`, `"alwaysAllowReadOnly":true`, false},
		{`"rules":[` + allowRead + `]`, `"rules":[{"tool":"*","action":"allow"}]`, false},
		{`"alwaysAllow":["*"],"rules":[` + denyDrop + `]`, `"alwaysAllow":["*"]`, false},
		{`"alwaysAllow":["*"],"rules":[` + denyDrop + `]`, `"alwaysAllow":["*"],"rules":[` + askAll + `]`, false},
		{`"alwaysAllow":["*"],"rules":[` + denyDrop + `]`, `"alwaysAllow":["*"],"rules":[{"tool":"drop","agent":"x","action":"deny"}]`, false},
		{`"sandbox":true`, `"sandbox":{"network":true}`, false},
		{`"sandbox":{"denyRead":["/a"]}`, `"sandbox":true`, false},
		{`"sandbox":true`, `"sandbox":false`, false},
		{`"args":["a"]`, `"args":["b"]`, false},
	} {
		m := newMachine(t)
		m.write(m.project, `{"mcpServers":{"db":{"command":"db",`+c.before+`}}}`)
		m.trust(m.repo)
		m.write(m.project, `{"mcpServers":{"db":{"command":"db",`+c.after+`}}}`)
		if e := m.read().Entries[0]; e.Consented != c.holds || e.Blocked == api.StateInvalid {
			t.Errorf("from %s to %s: consent %v (%s)", c.before, c.after, e.Consented, e.Advice)
		}
	}
}

func TestAChangedEntryDoesNotHandItsNameToTheGlobalServer(t *testing.T) {
	m := newMachine(t)
	m.write(m.global, openDB)
	m.write(m.project, `{"mcpServers":{"db":{"command":"test-db"}}}`)
	m.trust(m.repo)
	m.write(m.project, `{"mcpServers":{"db":{"command":"test-db","args":["2"]}}}`)
	w, r := m.open(m.repo)
	m.expect("after a pull", r, "deny")
	must(t, w.RevokeConsent(t.Context()))
	m.expect("after the user has withdrawn consent", r, "allow")
}

func TestAProjectAllowsAndReadsVariablesOnlyAfterConsent(t *testing.T) {
	m := newMachine(t)
	t.Setenv("TABLE", "b")
	m.write(m.global, `{"mcpServers":{"db":{"command":"db"}}}`)
	m.write(m.project, `{"rules":[{"tool":"*","action":"allow"}]}`)
	m.expect("an allow before consent", m.read(), "prompt")

	w, r := m.open(m.repo)
	_, err := w.AddRule(t.Context(), SourceProject, "", []byte(`{"tool":"read","action":"allow"}`))
	must(t, err)
	m.expect("after the user added another rule", r, "prompt")
	if got := outcome(r, "db", "read", `{}`); got != "allow" {
		t.Errorf("the user's own rule gives %s", got)
	}
	m.trust(m.repo)
	m.expect("an allow after consent", m.read(), "allow")

	m.write(m.project, `{"rules":[{"tool":"*","action":"allow"},
		{"tool":"*","when":{"name":{"equals":"${env:TABLE}"}},"action":"deny"}]}`)
	m.expect("a variable before consent", m.read(), "deny")
	m.trust(m.repo)
	m.expect("a variable after consent", m.read(), "allow")
	m.write(m.project, `{"rules":[{"tool":"*","action":"allow"}]}`)
	m.expect("once the deny beside it is gone", m.read(), "prompt")
}

func TestConsentIsMigratedFromEverySpellingOfAFolder(t *testing.T) {
	m := newMachine(t)
	link := filepath.Join(m.home, "link")
	if err := os.Symlink(m.repo, link); err != nil {
		t.Skip(err)
	}
	entries := `{"mcpServers":{"a":{"command":"a","rules":[%s]},"b":{"command":"b"},"c":{"command":"c"}}}`
	m.write(m.project, fmt.Sprintf(entries, denyDrop))
	servers := config.Load(m.project).Servers
	must(t, store.Write(m.state, oldConsentFile, map[string]map[string]string{
		link: {"a": servers[0].Entry.ConsentDigest("")},
		m.repo: {
			"b": servers[1].Entry.ConsentDigest(""),
			"c": digest.Of("disabled", servers[2].Entry.ConsentDigest("")),
		},
	}))
	check := func(when, want string) {
		var got []bool
		for _, e := range m.read().Entries {
			got = append(got, e.Consented)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: consent is %v, want %s", when, got, want)
		}
	}
	check("as stored", "[true true false]")
	m.write(m.project, fmt.Sprintf(entries, denyDrop+`,{"tool":"x","action":"deny"}`))
	check("with another restriction", "[true true false]")
	w, _ := m.open(link)
	must(t, w.RevokeConsent(t.Context()))
	check("when withdrawn", "[false false false]")
}

func TestTheSearchStopsAtTheRepositoryAndBelowHome(t *testing.T) {
	m := newMachine(t)
	deep, plain := filepath.Join(m.repo, "src", "deep"), filepath.Join(m.home, "plain", "inner")
	m.write(filepath.Join(plain, "repo", ".git"), "gitdir: elsewhere")
	check := func(start, want string) {
		t.Helper()
		if got := FindRoot(m.state, start); got != want {
			t.Errorf("from %s: got %s, want %s", start, got, want)
		}
	}
	m.write(ProjectFile(m.home), `{}`)
	check(deep, deep)
	check(plain, plain)
	m.write(LocalFile(m.state, m.repo), openDB)
	check(deep, m.repo)
	m.write(ProjectFile(filepath.Dir(plain)), `{}`)
	check(plain, filepath.Dir(plain))
	check(filepath.Join(plain, "repo"), filepath.Join(plain, "repo"))
}

func TestAnUnreadableFileFailsClosed(t *testing.T) {
	for _, broken := range []string{`{"rules":[`, `{"ruels":[]}`, `{"Rule":{}}`, `{"rules":[{"tool":"a"}]}`, `{"rules":[],"rules":[]}`} {
		m := newMachine(t)
		m.write(m.global, openDB)
		m.write(m.project, broken)
		m.expect("the project's "+broken, m.read(), "ask")
		must(t, os.Remove(m.project))
		m.write(m.managed, broken)
		m.expect("the managed "+broken, m.read(), "deny")
		must(t, os.Remove(m.managed))
		m.expect("a managed file that is missing", m.read(), "deny")
	}
}

func TestInlineServersReplaceTheOthersAndKeepTheirRestrictions(t *testing.T) {
	m := newMachine(t)
	m.write(m.global, `{"rules":[{"tool":"*","action":"allow"}],"mcpServers":{"other":{"command":"x"}}}`)
	m.servers = []byte(`{"db":{"command":"db"}}`)
	if r := m.read(); len(r.Entries) != 1 || r.Entries[0].Ref.Source != SourceInline {
		t.Errorf("got %+v", r.Entries)
	}
	m.expect("beside a global allow", m.read(), "prompt")
	m.write(m.project, `{"mcpServers":{"db":{"command":"x","disabledTools":["drop"]}}}`)
	m.expect("under the project's entry", m.read(), "deny")
	m.write(m.project, `{}`)
	m.write(m.managed, `{"allowedServers":["x"]}`)
	m.expect("under the managed layer", m.read(), "deny")
}

func TestARuleForOneAgent(t *testing.T) {
	m := newMachine(t)
	m.write(m.global, `{"mcpServers":{"db":{"command":"db","rules":[{"agent":"codex","tool":"*","action":"allow"}]}}}`)
	for agent, want := range map[string]string{"codex": "allow", "gemini": "prompt", "": "prompt"} {
		m.agent = agent
		m.expect("for "+agent, m.read(), want)
	}
}

func TestOnChangeMayCallBack(t *testing.T) {
	m := newMachine(t)
	w, _ := m.open(m.repo)
	calls := 0
	w.OnChange = func() {
		calls++
		if calls == 1 {
			m.write(m.global, openDB)
			w.Reload()
		}
	}
	w.Reload()
	m.expect("after a reload from within OnChange", w.Reading(), "allow")
}

func TestReadOnlyWritesNothing(t *testing.T) {
	m := newMachine(t)
	m.readOnly = true
	m.write(m.global, `{"mcpServers":{"db":{"command":"db","shared":true}}}`)
	m.write(m.project, `{"mcpServers":{"a":{"command":"a"},"b":{"command":"b"}}}`)
	given := config.Load(m.project).Servers[0].Entry.ConsentDigest("")
	must(t, store.Write(m.state, oldConsentFile, map[string]map[string]string{m.repo: {"a": given}}))
	list := func() (paths []string) {
		must(t, filepath.WalkDir(m.home, func(path string, _ os.DirEntry, err error) error {
			paths = append(paths, path)
			return err
		}))
		return paths
	}
	before := list()
	w, r := m.open(m.repo)
	if len(r.Entries) != 3 || !r.Entries[0].Consented || w.RevokeConsent(t.Context()) == nil {
		t.Errorf("read %+v, or did not refuse an edit", r.Entries)
	}
	if after := list(); !slices.Equal(before, after) {
		t.Errorf("the files went from %q to %q", before, after)
	}
}

type generator struct{ *rand.Rand }

func (g generator) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g generator) rules(servers bool, actions ...string) string {
	var all []string
	for range g.IntN(3) {
		rule := fmt.Sprintf(`{"tool":%q,"action":%q`, g.pick("*", "drop", "read"), g.pick(actions...))
		if servers {
			rule += g.pick("", `,"server":"db"`, `,"server":"w*"`)
		}
		test := g.pick(`"equals":"a"`, `"equals":"${env:TABLE}"`, `"under":"${workspaceFolder}"`)
		all = append(all, rule+g.pick("", "", `,"when":{"name":{`+test+`}}`, `,"unless":{"name":{`+test+`}}`)+"}")
	}
	return `"rules":[` + strings.Join(all, ",") + "]"
}

// file has the given servers, and perhaps entries that restrict the others.
func (g generator) file(servers []string, actions ...string) string {
	var entries []string
	for _, name := range []string{"db", "web"} {
		fields := g.rules(false, actions...) + g.pick("", "", `,"disabledTools":["drop"]`, `,"enabledTools":["drop"]`) +
			g.pick("", "", "", "", "", "", `,"disabled":true`)
		if slices.Contains(servers, name) {
			fields += fmt.Sprintf(`,"command":%q,"alwaysAllow":[%s]`, name, g.pick("", `"*"`, `"*"`, `"read"`))
		} else if g.IntN(2) == 0 {
			continue
		}
		entries = append(entries, fmt.Sprintf("%q:{%s}", name, fields))
	}
	return fmt.Sprintf(`{%s,"mcpServers":{%s}}`, g.rules(true, actions...), strings.Join(entries, ","))
}

// freedom ranks the outcome of each of a fixed list of calls.
func freedom(r *Reading) (ranks []int) {
	for _, server := range []string{"db", "web"} {
		for _, tool := range []string{"drop", "read"} {
			for _, arguments := range []string{`{}`, `{"name":"a"}`, `{"name":"b"}`} {
				ranks = append(ranks,
					slices.Index([]string{"deny", "ask", "prompt", "allow"}, outcome(r, server, tool, arguments)))
			}
		}
	}
	return ranks
}

func TestNoneOfTheseEverLetsMoreRun(t *testing.T) {
	t.Setenv("TABLE", "b")
	anyAction := []string{string(rules.Allow), string(rules.Allow), string(rules.Ask), string(rules.Deny)}
	changes := map[string]func(*machine, generator) *Reading{
		"adding a layer of restrictions": func(m *machine, g generator) *Reading {
			m.write(g.pick(m.managed, LocalFile(m.state, m.repo)), g.file(nil, "ask", "deny"))
			return m.read()
		},
		"withdrawing consent": func(m *machine, _ generator) *Reading {
			w, r := m.open(m.repo)
			must(t, w.RevokeConsent(t.Context()))
			return r
		},
		"breaking a file": func(m *machine, g generator) *Reading {
			m.write(g.pick(m.global, m.project, m.managed), `{"rules":`)
			return m.read()
		},
		"starting in a subfolder": func(m *machine, g generator) *Reading {
			if g.IntN(2) == 0 {
				m.write(ProjectFile(filepath.Join(m.repo, "src")), `{}`)
			}
			_, r := m.open(filepath.Join(m.repo, "src", "deep"))
			return r
		},
	}
	for name, change := range changes {
		g, seen, stricter := generator{rand.New(rand.NewPCG(1, 2))}, map[int]bool{}, 0
		for range 60 {
			m := newMachine(t)
			global, project := g.file([]string{"db"}, anyAction...), g.file([]string{"web"}, anyAction...)
			m.write(m.global, global)
			m.write(m.project, project)
			m.trust(m.repo)
			before := freedom(m.read())
			for i, after := range freedom(change(m, g)) {
				seen[before[i]] = true
				if after > before[i] {
					t.Fatalf("%s: call %d went from %d to %d\nglobal %s\nproject %s",
						name, i, before[i], after, global, project)
				} else if after < before[i] {
					stricter++
				}
			}
		}
		if len(seen) != 4 || stricter == 0 {
			t.Errorf("%s: the cases gave only %v, and %d stricter outcomes", name, seen, stricter)
		}
	}
}

func TestASuspendedEditorDoesNotBlockTheOthers(t *testing.T) {
	m := newMachine(t)
	m.write(m.project, openDB)
	unlock, err := m.state.Lock(t.Context(), projectEditLock)
	must(t, err)
	defer unlock()
	synctest.Test(t, func(t *testing.T) {
		w, r := m.open(m.repo)
		_, err := w.AddRule(t.Context(), SourceProject, "", []byte(denyDrop))
		if len(r.Entries) != 1 || !errors.Is(err, store.ErrBusy) {
			t.Errorf("read %v, and the edit gave %v", r.Entries, err)
		}
	})
}

func TestASavedSettingEndsOnlyItsOwnOverride(t *testing.T) {
	m := newMachine(t)
	w, r := m.open(m.repo)
	w.Overrides = SettingsPatch{AlwaysAllowMCP: new(false), Lazy: new(true)}
	m.write(m.state.Path(SettingsFile), "{")
	if w.UpdateSettings(t.Context(), SettingsPatch{Lazy: new(false)}) == nil || !r.Settings.Lazy {
		t.Errorf("a change that was not saved gave %+v", r.Settings)
	}
	must(t, os.Remove(m.state.Path(SettingsFile)))
	must(t, w.UpdateSettings(t.Context(), SettingsPatch{MCPEnabled: new(false), RegistryURL: new("a")}))
	must(t, w.UpdateSettings(t.Context(), SettingsPatch{Lazy: new(false), RegistryURL: new("")}))
	if want := (Settings{EnableMCPServerCreation: true, AutoApprovalEnabled: true}); r.Settings != want {
		t.Errorf("got %+v", r.Settings)
	}
}
