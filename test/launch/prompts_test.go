//go:build linux

package launch

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func TestConsentSaysWhoIsSandboxed(t *testing.T) {
	w := harness.NewWorld(t)
	w.Project(M{"a": prober(false), "b": prober(M{"write": []string{"out"}, "network": []string{"api.site.test"}})})
	s := w.Launch()
	s.Hold("askConsent")
	s.Initialize(w)
	var question struct {
		Servers []struct {
			Sandboxed bool `json:"confined"`
			Details   []string
		}
	}
	must(t, json.Unmarshal(s.Await("askConsent", 1).Params, &question))
	contains(t, fmt.Sprint(question.Servers), "{false [Is not sandboxed",
		"{true [Is sandboxed: it writes only in out and its own folders", "reaches only api.site.test")
}

func TestCreatedServerIsSandboxedOnRequest(t *testing.T) {
	w := sandboxWorld(t)
	s := w.Start()
	create := func(hosts ...string) {
		s.Expect("completed", "create_mcp_server", M{
			"name":    "s",
			"command": "node",
			"args":    []string{"built.cjs"},
			"hosts":   hosts,
			"files": []M{
				{
					"path":    "source.cjs",
					"content": w.Read(filepath.Join(harness.Root(), "test", "launch", "prober.cjs")),
				},
			},
			"install": []string{"sh", "-c", "! touch ~/planted && cp source.cjs built.cjs"},
		})
		expect(s, "EROFS", "write", w.Home, "planted")
		expect(s, "written", "write", w.State, "servers/s/data")
		expect(s, "ENOENT", "read", w.State, "servers/other/data")
		contains(t, try(s, "get", M{"url": "http://other.site.test"}), "refused")
	}
	w.Write(filepath.Join(w.State, "servers/other/data"), "another's")
	s.Always("askApproval", M{"approved": true, "confine": true})
	create("api.site.test")
	contains(t, string(s.Await("askApproval", 1).Params), `"confinement":"In a sandbox, it writes only in its own`,
		"reaches only api.site.test")

	s.Always("askApproval", M{"approved": true})
	asked := len(s.Received("askApproval"))
	create("other.site.test")
	contains(t, string(s.Await("askApproval", asked+1).Params), "Sandboxed as before", "reaches only api.site.test")
}
