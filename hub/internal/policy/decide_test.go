package policy

import (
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
