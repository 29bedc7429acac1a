package policy

import "testing"

func TestDecide(t *testing.T) {
	allow := func(by string) Verdict { return Verdict{Action: Allow, By: by} }
	for name, test := range map[string]struct {
		facts Facts
		want  Verdict
	}{
		"nothing is known":             {Facts{}, Verdict{Action: Ask, Cause: SwitchedOff}},
		"not allowed":                  {Facts{Automatic: true}, Verdict{Action: Ask, Cause: NotAllowed, ForGood: true}},
		"not allowed, in a task":       {Facts{Automatic: true, InTask: true}, Verdict{Action: Ask, Cause: NotAllowed, ForGood: true, ForTask: true}},
		"a read":                       {Facts{Automatic: true, Resource: true}, Verdict{Action: Ask, Cause: NotAllowed, ForGood: true}},
		"allowed":                      {Facts{Automatic: true, AllowedBy: "alwaysAllow"}, allow("alwaysAllow")},
		"allowed, but switched off":    {Facts{AllowedBy: "alwaysAllow", InTask: true}, Verdict{Action: Ask, Cause: SwitchedOff}},
		"allowed, but changed":         {Facts{Automatic: true, AllowedBy: "alwaysAllow", Change: "+keys"}, Verdict{Action: Ask, Cause: Changed, Details: "+keys", ForGood: true}},
		"changed and switched off":     {Facts{AllowedBy: "alwaysAllow", Change: "+keys"}, Verdict{Action: Ask, Cause: Changed, Details: "+keys"}},
		"granted":                      {Facts{Automatic: true, InTask: true, Granted: true}, allow("task")},
		"granted as it is now defined": {Facts{Automatic: true, AllowedBy: "alwaysAllow", Change: "+keys", Granted: true}, allow("task")},
		"granted, but switched off":    {Facts{InTask: true, Granted: true}, Verdict{Action: Ask, Cause: SwitchedOff}},
	} {
		got := Decide(test.facts)
		if (got.Reason == "") != (got.Action == Allow) {
			t.Errorf("%s: %s with the reason %q", name, got.Action, got.Reason)
		}
		if got.Reason = ""; got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
