// Package real runs the binary against the real server-everything from
// node_modules, over each transport.
package real

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type M = harness.M

var everything = filepath.Join(harness.Root(), "node_modules", "@modelcontextprotocol", "server-everything", "dist",
	"index.js")

// listen starts the server in one of its HTTP modes and returns its origin.
func listen(t *testing.T, mode string) string {
	cmd := exec.CommandContext(t.Context(), "node", "--require", "./loopback.cjs", everything, mode)
	cmd.Env = []string{} // it has a tool that tells its environment
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "http://127.0.0.1:") {
			go io.Copy(io.Discard, stdout) //nolint:errcheck // it ends with the server
			return lines.Text()
		}
	}
	t.Fatal("the server ended without listening on loopback")
	return ""
}

func TestEveryTransport(t *testing.T) {
	if _, err := os.Stat(everything); err != nil {
		t.Skip("server-everything is not installed: run `npm ci` or `make test`")
	}
	for name, entry := range map[string]func(*testing.T) M{
		"stdio":           func(*testing.T) M { return M{"command": "node", "args": []string{everything}} },
		"streamable-http": func(t *testing.T) M { return M{"type": "streamable-http", "url": listen(t, "streamableHttp") + "/mcp"} },
		"sse":             func(t *testing.T) M { return M{"type": "sse", "url": listen(t, "sse") + "/sse"} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorld(t)
			w.Global(M{"real": entry(t)})
			s := w.Start(M{"capabilities": M{"elicitation": true}})
			useEverything(t, s)
			runTasks(t, s)
		})
	}
}

func useEverything(t *testing.T, s *harness.Sidecar) {
	server := s.Settled().Find("real")
	if server.State != "connected" {
		t.Fatalf("the server is %s: %s", server.State, server.Error)
	}
	harness.Contains(t, server.Instructions, "Everything")
	harness.Contains(t, harness.JSON(server.ResourceTemplates), "demo://resource/dynamic/text/{resourceId}")
	harness.Contains(t, harness.JSON(server.Prompts), "args-prompt")
	harness.Contains(t, harness.JSON(s.Definitions().Names()), "mcp--real--echo", "mcp--real--get-sum",
		"access_mcp_resource")

	harness.Equal(t, "echo", s.Expect("completed", "mcp--real--echo", M{"message": "héllo\n世界"}), "Echo: héllo\n世界")
	harness.Contains(t, s.Expect("invalid", "mcp--real--get-sum", M{"a": 1}), "b")

	s.Expect("completed", "mcp--real--trigger-long-running-operation", M{"duration": 0.3, "steps": 3},
		M{"executionId": "long"})
	harness.Contains(t, string(s.Await("tools/progress", 1).Params), `"long"`, `"total":3`)

	harness.Contains(t, harness.JSON(s.Call("mcp--real--get-tiny-image", nil).Images), `["data:image/png;base64,iVBOR`)
	harness.Contains(t,
		s.Expect("completed", "access_mcp_resource", M{"server_name": "real", "uri": "demo://resource/dynamic/text/7"}),
		"Resource 7")

	var prompt any
	s.Must("prompts/get", M{"serverName": "real", "name": "args-prompt", "arguments": M{"city": "Oslo"}}, &prompt)
	harness.Contains(t, harness.JSON(prompt), "weather in Oslo")
}

func runTasks(t *testing.T, s *harness.Sidecar) {
	const research = "mcp--real--simulate-research-query"
	s.Always("askElicitation", M{"action": "accept", "content": M{"interpretation": "snake"}})
	plain := s.StartCall(research, M{"topic": "tides"}, M{"executionId": "plain"})
	asking := s.StartCall(research, M{"topic": "python", "ambiguous": true}, M{"executionId": "asking"})
	harness.Contains(t, s.Outcome(plain).Text, "Research Report: tides")
	harness.Contains(t, s.Outcome(asking).Text, "Research Report: python (snake)")
	harness.Contains(t, string(s.Await("askElicitation", 1).Params), `"asking"`)
	harness.Contains(t, harness.JSON(s.Received("tools/progress")), "Gathering sources")
}
