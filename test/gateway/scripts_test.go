package gateway

import (
	"slices"
	"testing"
)

func TestAClientsApprovalOfAScriptApprovesNothingInIt(t *testing.T) {
	inBothEras(t, func(t *testing.T, w world) {
		w.Global(M{"fake": w.Fake("fake", Script{})})
		job := M{
			"code": `const all = await Promise.all([1, 2, 3].map(n => mcp.call("fake", "echo", {n}))); return all.map(r => r.data.n)`,
		}
		equal(t, "offered without approval", slices.Contains(w.connect().toolNames(), "run_mcp_script"), false)

		mute := w.connectMute("--scripts", "--approval", "client")
		equal(t, "offered", slices.Contains(mute.toolNames(), "run_mcp_script"), true)
		contains(t, mute.refused("run_mcp_script", job), "denied", "No call had run")
		equal(t, "calls", w.calls("fake"), 0)

		c := w.connect("--scripts", "--approval", "client")
		equal(t, "result", c.call("run_mcp_script", job, remember("once"), remember("script")), "[1,2,3]")
		equal(t, "calls", w.calls("fake"), 3)
	})
}
