package rules

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func setOf(t testing.TB, scope Expander, rules ...string) *Set {
	t.Helper()
	parsed, err := Parse([]byte("[" + strings.Join(rules, ",") + "]"))
	if err != nil {
		t.Fatal(err)
	}
	return Compile(parsed, scope)
}

func in(workspace string) Expander {
	return func(_ *Rule, variable string) (string, error) {
		switch variable {
		case "${workspaceFolder}", "${userHome}":
			return workspace, nil
		case "${env:UNSET}":
			return "", errors.New("UNSET is not set")
		}
		return variable, nil
	}
}

// folders makes ws/docs and secret, with links that lead in, out and nowhere.
func folders(t testing.TB) (root string) {
	root, _ = filepath.EvalSymlinks(t.TempDir())
	err := errors.Join(os.MkdirAll(root+"/ws/docs/deep", 0o700), os.MkdirAll(root+"/secret/inner", 0o700),
		os.WriteFile(root+"/ws/docs/a.md", nil, 0o600))
	for link, target := range map[string]string{
		"ws/out": "../secret/inner", "ws/dangling": root + "/secret/new", "ws/loop": "loop", "ws/short": "docs/deep", "in": "ws",
	} {
		err = errors.Join(err, os.Symlink(target, filepath.Join(root, link)))
	}
	if err != nil {
		t.Skip(err)
	}
	return filepath.ToSlash(root)
}

// outcomeOf reads a test's outcome off what each kind of rule does with it.
func outcomeOf(t *testing.T, scope Expander, tests, arguments string) outcome {
	var applied []bool
	for _, form := range []string{`"when":%s,"action":"allow"`, `"when":%s,"action":"deny"`, `"unless":%s,"action":"allow"`, `"unless":%s,"action":"ask"`} {
		applied = append(applied,
			setOf(t, scope, `{"tool":"*",`+fmt.Sprintf(form, tests)+`}`).Judge("a/tool", []byte(arguments)).Rule != nil)
	}
	o := slices.Index([]string{"[false false true true]", "[false true false true]", "[true true false false]"},
		fmt.Sprint(applied))
	if o < 0 {
		t.Errorf("%s on %s: the rules disagree: %v", tests, arguments, applied)
	}
	return outcome(o)
}

func TestOutcomes(t *testing.T) {
	root := folders(t)
	for tests, byOutcome := range map[string][3][]string{
		`{"a":{"under":"${workspaceFolder}"}}`: {
			passes:  {`"R/ws"`, `"R/ws/docs/a.md"`, `"R/ws/new/file"`, `"R/in/x"`, `"R/secret/../ws//./x"`, `["R/ws/a","R/ws/b"]`, `"R/ws/docs/a.md/x"`},
			fails:   {`"R/ws2"`, `"R/ws/../secret"`, `"R/ws/out/x"`, `"R/ws/dangling"`, `"R/ws/new/../out"`, `[]`},
			unknown: {`"docs"`, `"~/x"`, `""`, `7`, `null`, `{}`, `"R/ws/loop"`, `"R/ws/out/../x"`, `"R/ws/short/../../x"`, `"R/ws/a\u0000"`, `"R/ws/..\\secret"`, `["R/ws","R/secret"]`},
		},
		`{"a":{"under":"~/../in/docs/"}}`:  {passes: {`"R/ws/docs/a.md"`}, fails: {`"R/ws"`}},
		`{"a":{"under":"${env:UNSET}/x"}}`: {unknown: {`"/x"`}},
		`{"a":{"under":"${HOME}/x"}}`:      {unknown: {`"/x"`}},
		`{"a":{"host":"*.example.com"}}`: {
			passes:  {`"https://a.example.com"`, `"HTTP://A.B.Example.COM.:8/x y?%"`, `"https://u:p@a.example.com/"`, `"https://a.example。com"`},
			fails:   {`"https://example.com"`, `"https://aexample.com"`, `"https://a.example.com.test"`, `"https://a.example.com@other.test"`, `"https://other.test#.example.com"`},
			unknown: {`"a.example.com"`, `"https://other.test\\@a.example.com"`, `" https://a.example.com"`, `"https://a.exa\tmple.com"`, `"https://a.%65xample.com"`, `"https:///x"`, `"https://a.example.com/\nhttps://other.test"`},
		},
		`{"a":{"host":"127.0.0.1"}}`:                {passes: {`"http://127.0.0.1:1"`, `"http://[::ffff:7f00:1]"`}, fails: {`"http://[::1]"`}, unknown: {`"http://127.1"`, `"http://0x7f000001"`}},
		`{"a":{"matches":"ls|git .*"}}`:             {passes: {`"ls"`, `"git log\nrm"`}, fails: {`"ls\n"`, `"ls; rm"`, `"a git b"`}, unknown: {`1`}},
		`{"a":{"matches":"${workspaceFolder}/.*"}}`: {passes: {`"R/ws/x"`}, fails: {`"R/x"`}},
		`{"a":{"contains":".Env"}}`:                 {passes: {`"x/.ENV.local"`, `"\u002eenv"`}, fails: {`"env"`}, unknown: {`[".env","b"]`, `{"b":".env"}`}},
		`{"a":{"equals":9007199254740993}}`:         {passes: {`9007199254740993.0`, `90071992547409930e-1`}, fails: {`9007199254740992`, `1e999999999`}, unknown: {`"9007199254740993"`}},
		`{"a":{"equals":true}}`:                     {passes: {`true`}, fails: {`false`}, unknown: {`"true"`, `1`}},
		`{"a":{"equals":null}}`:                     {passes: {`null`}, fails: {`"x"`}},
		`{"a":{"equals":[1,{"b":0,"c":"x"}]}}`:      {passes: {`[1, {"c":"x","b":-0.0}]`}, fails: {`[1]`, `[1,{"b":0}]`, `[1,{"b":0,"c":"x","d":1}]`}, unknown: {`1`, `[1,{"b":0,"B":1,"c":"x"}]`}},
		`{"a.b":{"equals":"x"}}`: {
			passes: {`{"b":"x"}`, `[{"b":"x"},{"b":["x"]}]`, `{"b":"x"},"a.b":"x"`}, fails: {`{}`, `{"b":"y"}`},
			unknown: {`"{\"b\":\"x\"}"`, `[{"b":"x"},{}]`, `{"B":"x"}`, `{"b":"x"},"a":{"b":"x"}`, `{"b":"x"},"A":1`, `{"b":"x"},"a.b":"y"`, `{"b":"x"`},
		},
		`{"b":{"contains":"x"}}`:                                {fails: {`"x"`}},
		`{"*":{"contains":".env"}}`:                             {passes: {`[{"b":[".env"]},1]`}, fails: {`1`, `"x",".env":"y"`}, unknown: {`[".env"],"b":"x"`, `{".env":"x"}`, `".env","a":"x"`}},
		`{"a":{"contains":"x","matches":"."},"b":{"equals":1}}`: {passes: {`"x","b":1`}, fails: {`"xx","b":1`, `7,"b":2`}, unknown: {`7,"b":1`}},
	} {
		for want, values := range byOutcome {
			for _, value := range values {
				arguments := `{"a":` + strings.ReplaceAll(value, `"R/`, `"`+root+"/") + `}`
				if got := outcomeOf(t, in(root+"/ws"), tests, arguments); got != outcome(want) {
					t.Errorf("%s on %s: outcome %d, want %d", tests, arguments, got, want)
				}
			}
		}
	}
}

func TestMalformedRulesAreRefused(t *testing.T) {
	const head = `{"tool":"a","action":"deny",`
	for rule, want := range map[string]string{
		`"deny"`: "must be an object", `{"action":"deny"}`: `"tool" must`, `{"tool":"[a","action":"deny"}`: `"tool" must`,
		`{"tool":["a"],"action":"deny"}`: "must be text", `{"tool":"a","action":"Deny"}`: `"action" must`,
		head + `"server":""}`: `"server" must`, head + `"agent":"*"}`: `"agent" must`, head + `"only":["a"]}`: `"only" belongs`,
		head + `"action":"allow"}`: "twice", head + `"if":{}}`: `unknown field "if"`, head + `"unless":{}}`: "switch the rule off",
		head + `"when":null}`: "must give tests", head + `"when":{"a":"x"}}`: "must give tests", head + `"when":{"a":{}}}`: "must give tests",
		head + `"when":{"a.*":{"equals":1}}}`: "not an argument's name", head + `"when":{"a":{"startsWith":"x"}}}`: "is unknown",
		head + `"when":{"a":{"matches":"a)|(b"}}}`: "RE2", head + `"when":{"a":{"contains":""}}}`: "needs text",
		head + `"when":{"a":{"under":"src"}}}`: "whole path", head + `"when":{"a":{"under":"/src/**"}}}`: "whole path",
		head + `"when":{"a":{"host":"https://example.com"}}}`: "no scheme", head + `"when":{"a":{"host":"example.com:80"}}}`: "no scheme",
	} {
		_, err := Parse([]byte(`[{"tool":"*","action":"ask","comment":"fine"},` + rule + `]`))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "rule 2 ") {
			t.Errorf("%s: got %v, want %q", rule, err, want)
		}
	}
}

func TestTheStrictestAndSurestRuleIsNamed(t *testing.T) {
	s := setOf(t, in("/"), `{"tool":"*","action":"allow"}`, `{"tool":"rm","action":"deny"}`,
		`{"tool":"read_*","when":{"n":{"equals":1}},"action":"ask"}`,
		`{"tool":"read_?","when":{"b":{"equals":1}},"action":"ask"}`)
	for arguments, want := range map[string]string{
		``: "rule 1: allow * ", `{"n":"1"}`: "rule 3: ask read_* when n equals 1 n", `{"n":"1","b":1}`: "rule 4: ask read_? when b equals 1 ",
	} {
		if v := s.Judge("read_a", []byte(arguments)); v.Rule.String()+" "+v.Unclear != want {
			t.Errorf("%s: got %+v, want %q", arguments, v, want)
		}
	}
	if s.Effect("rm") != "deny" || s.Effect("read_a") != "depends" || s.Always("read_a").Action != Allow ||
		s.May(Deny, "read_a") ||
		!s.May(Ask, "read_a") {
		t.Error("wrong about what holds for any arguments")
	}
}

func TestWarnings(t *testing.T) {
	s := setOf(
		t,
		in("/"),
		`{"server":"a","tool":"raed","action":"deny"}`,
		`{"server":"a","tool":"*","when":{"pth":{"equals":1},"edits.old":{"equals":1},"*":{"equals":1}},"action":"deny"}`,
		`{"server":"a","tool":"edit","unless":{"edits.new":{"equals":1},"free.x":{"equals":1}},"action":"ask"}`,
		`{"tool":"of_another_server","action":"deny"}`,
	)
	var got []string
	edit := `{"properties":{"free":{},"edits":{"items":{"properties":{"old":{}}}}}}`
	for _, warning := range s.Warnings(map[string][]byte{"read": []byte(`{}`), "edit": []byte(edit)}) {
		got = append(got, warning.Message)
	}
	want := []string{
		`rule 1 does nothing: the server has no tool that matches "raed"`,
		`rule 2 tests "pth", but no tool that matches "*" has that argument`,
		`rule 3 tests "edits.new", but no tool that matches "edit" has that argument`,
	}
	if !slices.Equal(got, want) || s.Warnings(nil) != nil {
		t.Errorf("got %q", got)
	}
}

func TestGrants(t *testing.T) {
	root := folders(t)
	around := Surroundings{
		Workspace: root + "/ws",
		InProject: true,
		TooWide:   func(folder string) bool { return hasFolder(root, folder) },
	}
	for arguments, want := range map[string]string{
		`{"path":"R/ws/docs/a.md","content":"/* x */"}`: `{"path":{"under":"${workspaceFolder}/docs"}} {"path":{"under":"${workspaceFolder}"}}`,
		`{"from":"R/ws/docs/a.md","to":["R/ws/b"]}`:     `{"from":{"under":"${workspaceFolder}"},"to":{"under":"${workspaceFolder}"}}`,
		`{"path":"R/ws/out"}`:                           `{"path":{"under":"R/secret/inner"}}`,
		`{"url":"https://API.example.com/x","n":1}`:     `{"url":{"host":"api.example.com"}}`,
		`{"from":"R/ws/a","destination":"../b"}`:        ``, `{"from":"R/ws/a","to":"R/secret/b"}`: ``, `{"path":"R/${env:X}/a"}`: ``,
		`{"urls":["https://a.test","https://b.test"]}`: ``, `{"query":"x"}`: ``,
		`{"command":"ls","cwd":"R/ws/docs"}`: ``, `{"command":"R/ws/docs/a.md"}`: ``, `{"url":"https://a.test","script":"x"}`: ``,
	} {
		var got []string
		for _, grant := range Grants("a*", []byte(strings.ReplaceAll(arguments, "R/", root+"/")), around) {
			var rule struct{ When json.RawMessage }
			_ = json.Unmarshal(grant.Rule, &rule)
			if setOf(t, in("/"), string(grant.Rule)).May(Allow, "ab") {
				t.Errorf("%s covers another tool", grant.Rule)
			}
			got = append(got, strings.ReplaceAll(string(rule.When), root, "R"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", arguments, got, want)
		}
	}
}

func pick(r *rand.Rand, from ...string) string { return from[r.IntN(len(from))] }

func randomRule(r *rand.Rand, actions ...string) string {
	rule := fmt.Sprintf(`{"tool":%q,"action":%q`, pick(r, "*", "read_*", "read_a", "other"), pick(r, actions...))
	for _, clause := range []string{"when", "unless"} {
		if r.IntN(3) > 0 {
			rule += fmt.Sprintf(
				`,%q:{%q:{%s}}`,
				clause,
				pick(r, "a", "b", "a.b", "*"),
				pick(r, `"equals":1`, `"equals":"x"`, `"contains":"x"`, `"matches":"/.*"`, `"under":"/x"`,
					`"host":"x.test"`),
			)
		}
	}
	return rule + "}"
}

func TestOrderNeverMattersAndGuardsNeverLetMoreRun(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	seen := map[Action]int{}
	for range 2000 {
		var rules []string
		for range r.IntN(5) {
			rules = append(rules, randomRule(r, "allow", "allow", "ask", "deny"))
		}
		values := []string{`1`, `"x"`, `"/x/y"`, `"/y"`, `"https://x.test"`, `["x","y"]`, `{"b":"x"}`, `null`}
		arguments := fmt.Appendf(nil, `{%q:%s,%q:%s}`, pick(r, "a", "A", "c"), pick(r, values...), pick(r, "a", "b"),
			pick(r, values...))
		judge := func(rules ...string) Action { return setOf(t, in("/"), rules...).Judge("read_a", arguments).Action }
		action := judge(rules...)
		seen[action]++
		r.Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
		if shuffled := judge(rules...); shuffled != action {
			t.Fatalf("%s on %s: %q, but %q in another order", rules, arguments, shuffled, action)
		}
		guard := randomRule(r, "ask", "deny")
		if guarded := judge(append(rules, guard)...); guarded != action &&
			(guarded == Allow || guarded.strictness() < action.strictness()) {
			t.Fatalf("%s on %s: %q, but %q with %s", rules, arguments, action, guarded, guard)
		}
	}
	if len(seen) != 4 {
		t.Errorf("the cases gave only %v", seen)
	}
}

// Every rule covers the tool and none applies, so each is judged.
func BenchmarkThousandRules(b *testing.B) {
	root := folders(b)
	tests := []string{
		`"path":{"under":"/srv/%d"}`, `"url":{"host":"*.h%d.test"}`, `"*":{"contains":"word%d"}`,
		`"query":{"matches":"drop table t%d.*"}`, `"n":{"equals":%d}`,
	}
	var rules []string
	for i := range 1000 {
		rules = append(rules, fmt.Sprintf(`{"tool":"*","action":"deny","when":{`+tests[i%len(tests)]+`}}`, i))
	}
	s := setOf(b, in(root), rules...)
	arguments := []byte(`{"path":"` + root + `/ws/docs/a.md","url":"https://example.com/a","query":"select 1","n":-1}`)
	for b.Loop() {
		if v := s.Judge("tool", arguments); v.Rule != nil {
			b.Fatal(v)
		}
	}
}

func TestAGrantAllowsOnlyWhatItsLabelSays(t *testing.T) {
	root := folders(t)
	around := Surroundings{TooWide: func(string) bool { return false }}
	call := func(more string) []byte {
		return []byte(`{"cwd":"` + root + `/ws/docs","url":"https://a.test/x"` + more + `}`)
	}
	grants := Grants("run", call(`,"content":"a","force":false`), around)
	want := "Always under " + root + "/ws/docs and for a.test, with any content and force"
	if len(grants) != 1 || grants[0].Label != want {
		t.Fatalf("got %s", grants)
	}
	s := setOf(t, in("/"), string(grants[0].Rule))
	for more, want := range map[string]Action{
		``: Allow, `,"content":"b","force":true`: Allow, `,"command":"rm"`: "", `,"Content":"b"`: "",
	} {
		if got := s.Judge("run", call(more)).Action; got != want {
			t.Errorf("with %s: got %q, want %q", more, got, want)
		}
	}
}

func BenchmarkSixtyRulesOnOneMegabyte(b *testing.B) {
	tests := []string{
		`"matches":".*(drop|truncate)\\s+table\\s+t%d.*"`, `"matches":"(?i).*\\b[a-z]+_key%d\\s*=\\s*\\w{16,}.*"`,
		`"contains":"word%d"`, `"contains":".env%d"`, `"contains":"rm -rf %d"`, `"equals":"%d"`,
	}
	var rules []string
	for i := range 60 {
		rules = append(rules, fmt.Sprintf(`{"tool":"*","action":"deny","when":{"*":{`+tests[i%len(tests)]+`}}}`, i))
	}
	const line = "Drop the table of keys; api_key = short, word for word, in a café. "
	for name, content := range map[string]any{
		"one string":   strings.Repeat(line, 1<<20/len(line)),
		"many strings": slices.Repeat([]string{line}, 1<<20/len(line)),
	} {
		b.Run(name, func(b *testing.B) {
			s := setOf(b, in("/"), rules...)
			arguments, _ := json.Marshal(map[string]any{"content": content})
			for b.Loop() {
				if v := s.Judge("tool", arguments); v.Rule != nil {
					b.Fatal(v)
				}
			}
		})
	}
}

func TestAWarningQuotesNoVariable(t *testing.T) {
	scope := func(*Rule, string) (string, error) { return "z-a", nil }
	warnings := setOf(t, scope, `{"tool":"*","when":{"a":{"matches":"[${secret:S}]"}},"action":"deny"}`).Warnings(nil)
	if len(warnings) != 1 || strings.Contains(warnings[0].Message, "z-a") {
		t.Errorf("got %v", warnings)
	}
}
