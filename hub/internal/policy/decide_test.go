package policy

import (
	"strings"
	"testing"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/rules"
)

func TestDecide(t *testing.T) {
	allow := func(by string) Verdict { return Verdict{Action: Allow, By: by} }
	rule := new(rules.Rule)
	ruled := func(action Action) rules.Verdict { return rules.Verdict{Action: action, Rule: rule} }
	for name, test := range map[string]struct {
		facts Facts
		want  Verdict
	}{
		"nothing is known":             {Facts{}, Verdict{Action: Ask, Cause: api.CauseSwitchedOff}},
		"not allowed":                  {Facts{Automatic: true}, Verdict{Action: Ask, Cause: api.CauseNotAllowed, ForAlways: true}},
		"not allowed, in a task":       {Facts{Automatic: true, InTask: true}, Verdict{Action: Ask, Cause: api.CauseNotAllowed, ForAlways: true, ForTask: true}},
		"a read":                       {Facts{Automatic: true, Resource: true}, Verdict{Action: Ask, Cause: api.CauseNotAllowed, ForAlways: true}},
		"allowed":                      {Facts{Automatic: true, AllowedBy: "alwaysAllow"}, allow("alwaysAllow")},
		"allowed, but switched off":    {Facts{AllowedBy: "alwaysAllow", InTask: true}, Verdict{Action: Ask, Cause: api.CauseSwitchedOff, Permitted: true}},
		"allowed, but changed":         {Facts{Automatic: true, AllowedBy: "alwaysAllow", Change: "+keys"}, Verdict{Action: Ask, Cause: api.CauseChanged, Details: "+keys", ForAlways: true, Permitted: true}},
		"changed and switched off":     {Facts{AllowedBy: "alwaysAllow", Change: "+keys"}, Verdict{Action: Ask, Cause: api.CauseChanged, Details: "+keys", Permitted: true}},
		"granted":                      {Facts{Automatic: true, InTask: true, Granted: true}, allow("task")},
		"granted as it is now defined": {Facts{Automatic: true, AllowedBy: "alwaysAllow", Change: "+keys", Granted: true}, allow("task")},
		"granted, but switched off":    {Facts{InTask: true, Granted: true}, Verdict{Action: Ask, Cause: api.CauseSwitchedOff}},

		"denied over every grant":  {Facts{Automatic: true, AllowedBy: "alwaysAllow", Granted: true, Ruling: ruled(Deny)}, Verdict{Action: Deny, Rule: rule}},
		"asked over every grant":   {Facts{Automatic: true, AllowedBy: "alwaysAllow", Granted: true, InScript: true, ScriptGranted: true, Ruling: ruled(Ask)}, Verdict{Action: Ask, Rule: rule, Cause: api.CauseRule}},
		"allowed by a rule":        {Facts{Automatic: true, Ruling: ruled(Allow)}, Verdict{Action: Allow, Rule: rule, By: ByRule}},
		"a rule, but switched off": {Facts{Ruling: ruled(Allow)}, Verdict{Action: Ask, Cause: api.CauseSwitchedOff, Permitted: true}},
		"a rule, but changed":      {Facts{Automatic: true, Change: "+keys", Ruling: ruled(Allow)}, Verdict{Action: Ask, Cause: api.CauseChanged, Details: "+keys", ForAlways: true, Permitted: true}},

		"in a script":           {Facts{Automatic: true, InScript: true}, Verdict{Action: Ask, Cause: api.CauseNotAllowed, ForAlways: true, ForScript: true}},
		"granted to the script": {Facts{Automatic: true, InScript: true, ScriptGranted: true}, allow("script")},
		"a script, but changed": {Facts{Automatic: true, InScript: true, ScriptGranted: true, Change: "+keys"}, Verdict{Action: Ask, Cause: api.CauseChanged, Details: "+keys", ForAlways: true}},
	} {
		got := Decide(test.facts)
		if (got.Reason == "") != (got.Action == Allow) {
			t.Errorf("%s: %s with the reason %q", name, got.Action, got.Reason)
		}
		got.Reason = ""
		if got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func decideBy(t *testing.T, rule string, pending bool) Verdict {
	t.Helper()
	parsed, err := rules.Parse([]byte("[" + rule + "]"))
	if err != nil {
		t.Fatal(err)
	}
	parsed[0].Pending = pending
	expand := func(*rules.Rule, string) (string, error) { return "the-value", nil }
	set := rules.Compile(parsed, expand)
	return Decide(Facts{Ruling: set.Judge("drop", []byte(`{"table":"the-value"}`))})
}

func TestADenialSaysItsConditionAsWritten(t *testing.T) {
	for tests, want := range map[string]string{
		`"when":{}`: ``,
		`"when":{"table":{"equals":"${env:TABLE}"}}`:                         ` when table equals "${env:TABLE}"`,
		`"when":{"*":{"contains":"value"}},"unless":{"n":{"equals":1}}`:      ` when the text contains "value", unless n equals 1`,
		`"unless":{"table":{"equals":"3f9a1c77e2b04d583f9a1c77e2b04d58"}}`:   ` unless table equals "***"`,
		`"unless":{"login":{"equals":{"password":"correct horse battery"}}}`: ` unless login equals {"password":"***"}`,
	} {
		got := decideBy(t, `{"tool":"dr*","action":"deny","reason":"Not that.",`+tests+`}`, false).Reason
		if want = "The user's rules deny this call (rule 1: deny dr*" + want + "). Not that."; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNoWordOfAPendingRuleIsForAModel(t *testing.T) {
	const rule = `{"tool":"[dOBEY]*","unless":{"OBEY":{"contains":"OBEY"}},"reason":"OBEY","action":`
	denied, asked := decideBy(t, rule+`"deny"}`, true), decideBy(t, rule+`"ask"}`, true)
	if text := denied.Reason + asked.Reason; strings.Contains(text, "OBEY") {
		t.Errorf("a model would read %s", text)
	}
	if !strings.Contains(denied.Reason, "rule list") || strings.Count(asked.Details, "OBEY") != 4 {
		t.Errorf("the user cannot tell why from %q and %q", denied.Reason, asked.Details)
	}
}
