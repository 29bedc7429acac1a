package transport

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Each case is a reason why the SDK is not given the wire. When one fails, the
// SDK has been fixed: see what it can now take over from the link.
func TestTheSDKStillNeedsItsAdapter(t *testing.T) {
	t.Parallel()
	const ordered = `{"z":1,"a":2}`
	for reason, c := range map[string]struct{ tool, arguments, intact string }{
		"it reorders keys":                     {"echo", `{"content":[],"structuredContent":` + ordered + `}`, ordered},
		"it rounds large integers":             {"echo", `{"content":[],"_meta":{"n":9007199254740993}}`, "9007199254740993"},
		"one unknown block fails a result":     {"echo", `{"content":[{"type":"text","text":"kept"},{"type":"hologram"}]}`, "kept"},
		"it drops the handle of a task":        {"echo", `{"resultType":"task","taskId":"t1","status":"working"}`, "t1"},
		"one line of noise ends the session":   {"banner", `{"content":[{"type":"text","text":"kept"}]}`, "kept"},
		"nothing is wrong, to check this test": {"echo", `{"content":[{"type":"text","text":"kept"}]}`, "kept"},
	} {
		server := exec.Command(os.Args[0])
		for name, value := range stdio("").Env {
			server.Env = append(server.Env, name+"="+value)
		}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).
			Connect(deadline(t), &mcp.CommandTransport{Command: server}, nil)
		if err != nil {
			t.Fatal(err)
		}
		result, _ := session.CallTool(deadline(t),
			&mcp.CallToolParams{Name: c.tool, Arguments: json.RawMessage(c.arguments)})
		_ = session.Close()
		got, _ := json.Marshal(result)
		if strings.Contains(string(got), c.intact) != strings.HasPrefix(reason, "nothing") {
			t.Errorf("it is no longer so that %s: %s", reason, got)
		}
	}
}
