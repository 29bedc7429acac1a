package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"roo-mcp-sidecar/test/harness"
)

// publishedAPI reads the registry's OpenAPI description from its own Go module.
var publishedAPI = sync.OnceValues(func() (map[string]*jsonschema.Schema, error) {
	download := exec.Command("go", "mod", "download", "-json", "github.com/modelcontextprotocol/registry@v1.8.0")
	download.Dir = os.TempDir()
	out, err := download.Output()
	var module struct{ Dir string }
	if err != nil || json.Unmarshal(out, &module) != nil {
		return nil, fmt.Errorf("%w: %s", err, out)
	}
	text, _ := os.ReadFile(filepath.Join(module.Dir, "docs/reference/api/openapi.yaml"))
	var document any
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	document, _ = jsonschema.UnmarshalJSON(strings.NewReader(harness.JSON(document)))
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("api.json", document); err != nil {
		return nil, err
	}
	return map[string]*jsonschema.Schema{
		"list": compiler.MustCompile("api.json#/components/schemas/ServerList"),
		"one":  compiler.MustCompile("api.json#/components/schemas/ServerResponse"),
	}, nil
})

const notes = "com.example/notes-mcp"

// notesAt is a listing whose second version needs one more value.
func notesAt(version string) M {
	variables := []M{
		{"name": "NOTES_TOKEN", "description": "From your account page", "isRequired": true, "isSecret": true},
		{"name": "NOTES_SORT", "choices": []string{"date", "title"}},
	}
	if version == "2.0.0" {
		variables = append(variables, M{"name": "NOTES_REGION", "isRequired": true})
	}
	return M{"server": M{
		"name":        notes,
		"version":     version,
		"description": "Keeps notes \x1b[2J",
		"packages": []M{
			{
				"registryType":         "npm",
				"identifier":           "@example/notes",
				"version":              version,
				"transport":            M{"type": "stdio"},
				"environmentVariables": variables,
				"packageArguments":     []M{{"type": "positional", "valueHint": "folder", "isRequired": true}},
			},
		},
		"remotes": []M{
			{"type": "sse", "url": "http://127.0.0.1:9/sse", "headers": []M{{"name": "X-Key", "value": "${env:HOME}"}}},
		},
	}}
}

type mockRegistry struct {
	url    string
	latest atomic.Value
	gone   atomic.Value  // a version that has been taken down
	asked  chan struct{} // gets each search for "slow", which is never answered
}

func newRegistry(w world) *mockRegistry {
	schemas, err := publishedAPI()
	if err != nil {
		w.T.Fatal(err)
	}
	m := &mockRegistry{asked: make(chan struct{}, 9)}
	m.latest.Store("1.0.0")
	reply := func(to http.ResponseWriter, shape string, body M) {
		value, _ := jsonschema.UnmarshalJSON(strings.NewReader(harness.JSON(body)))
		if err := schemas[shape].Validate(value); err != nil {
			w.T.Errorf("the mock departs from the published API: %v", err)
		}
		fmt.Fprint(to, harness.JSON(body))
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v0.1/servers", func(to http.ResponseWriter, r *http.Request) {
		switch search := r.FormValue("search"); {
		case search == "slow":
			m.asked <- struct{}{}
			<-r.Context().Done()
		case search == "broken":
			http.Error(to, `{"error": "the database is down"}`, http.StatusInternalServerError)
		case search == "portal":
			fmt.Fprint(to, "<html>Sign in to the Wi-Fi</html>")
		case !strings.Contains(notes, search):
			reply(to, "list", M{"servers": []M{}})
		case r.FormValue("cursor") == "": // an empty page need not be the last
			reply(to, "list", M{"servers": []M{}, "metadata": M{"nextCursor": "a&b"}})
		case r.FormValue("cursor") == "a&b":
			reply(to, "list", M{"servers": []M{notesAt(m.latest.Load().(string))}, "metadata": M{"count": 1}})
		}
	})
	mux.HandleFunc("GET /v0.1/servers/{name}/versions/{version}", func(to http.ResponseWriter, r *http.Request) {
		if r.PathValue("name") != notes || m.gone.Load() == r.PathValue("version") {
			http.Error(to, `{"error": "Server not found"}`, http.StatusNotFound)
			return
		}
		reply(to, "one", notesAt(strings.Replace(r.PathValue("version"), "latest", m.latest.Load().(string), 1)))
	})
	server := httptest.NewServer(mux)
	w.T.Cleanup(server.Close)
	m.url = server.URL
	w.Write(filepath.Join(w.State, "settings.json"),
		harness.JSON(M{"version": 1, "data": M{"registryUrl": m.url, "mcpEnabled": false}}))
	// Should the setting be missed, the official registry is still not reached.
	w.Env = append(w.Env, "HTTPS_PROXY="+m.url)
	return m
}

func TestFind(t *testing.T) {
	w := newWorld(t)
	m := newRegistry(w)
	contains(t, words(w.run(done, "find", "notes", "server").stdout), notes+` 1.0.0 Keeps notes \u001b[2J`)
	contains(t, w.run(done, "find", "absent").stdout, "No server")
	equal(t, "found", decode[M](t, w.run(done, "find", "absent", "--json"))["servers"], []M{})
	contains(t, w.run(failed, "find", "broken").stderr, "500", "the database is down")
	contains(t, w.run(failed, "find", "portal").stderr, "not that of an MCP registry")
	contains(t, w.run(failed, "find", "notes", "--registry", m.url+"/elsewhere").stderr, "404")
}

func TestASlowRegistryHoldsUpNothingElse(t *testing.T) {
	w := newWorld(t)
	m := newRegistry(w)
	s := w.Start()
	slow := s.Send("webview/message", M{"type": "findMcpRegistry", "text": "slow"})
	<-m.asked
	s.Webview("findMcpRegistry", "", M{"text": "notes"})
	s.Webview("addMcpRegistryServer", "", M{"text": notes, "values": M{"NOTES_TOKEN": "t0ps3cret", "folder": "/notes"}})
	contains(t, s.Transcript(), `"suggestedName":"notes"`)
	contains(t, w.Read(w.GlobalConfig), "@example/notes@1.0.0")
	s.Cancel(slow)
	s.Reply(slow)
	lacks(t, s.Transcript(), "t0ps3cret")
}

func TestAddFromTheRegistryAndUpdate(t *testing.T) {
	w := newWorld(t)
	m := newRegistry(w)
	contains(t, w.typing("n\n", denied, "add", notes).stderr, "npx -y @example/notes@1.0.0", "<folder>",
		"--set NOTES_SORT")
	contains(t, w.run(failed, "add", notes, "--yes").stderr, "NOTES_TOKEN needs a value")
	contains(t, w.run(failed, "add", notes, "--yes", "--kind", "sse").stderr, "${env:HOME} without your approval")
	contains(t, w.run(failed, "add", "com.example/absent").stderr, "not in the registry")
	contains(t, w.typing("t0ps3cret\n/notes\n", failed, "add", notes, "--yes", "--set", "NOTES_SORT=size").stderr,
		"date, title")
	equal(t, "a config file", exists(w.GlobalConfig), false)

	contains(t, w.typing("y\nt0ps3cret\n/My Notes\n", done, "add", notes).stdout, "Added notes.")
	contains(t, w.Read(w.GlobalConfig), `"@example/notes@1.0.0"`, `"/My Notes"`, "${secret:notes_NOTES_TOKEN}")
	contains(t, w.Read(filepath.Join(w.State, "secrets.json")), "notes_NOTES_TOKEN")
	contains(t, w.run(done, "update").stdout, "No server")

	w.Write(w.GlobalConfig,
		strings.Replace(w.Read(w.GlobalConfig), `"command"`, `"timeout": 99, /* mine */ "command"`, 1))
	before := w.Read(w.GlobalConfig)
	m.latest.Store("2.0.0")
	contains(t, w.run(done, "update", "--dry-run", "--yes").stderr, "1.0.0 → 2.0.0", "- npx -y @example/notes@1.0.0",
		"+ npx -y @example/notes@2.0.0", "NOTES_REGION")
	w.typing("n\n", done, "update", "notes")
	equal(t, "the config", w.Read(w.GlobalConfig), before)
	w.typing("y\neu\n", done, "update", "notes")
	contains(t, w.Read(w.GlobalConfig), `"@example/notes@2.0.0"`, `"/My Notes"`, `"eu"`, "${secret:notes_NOTES_TOKEN}",
		`"timeout": 99, /* mine */`)
	lacks(t, w.Read(w.GlobalConfig), "1.0.0", "t0ps3cret")
	w.run(done, "add", "old", notes+"@1.0.0", "--yes", "--set", "NOTES_TOKEN=${env:TOKEN}", "--set", "folder=.")
	contains(t, w.Read(w.GlobalConfig), "@example/notes@1.0.0", "${env:TOKEN}")
}

func TestUpdateSaysThatTheInstalledVersionWasTakenDown(t *testing.T) {
	w := newWorld(t)
	m := newRegistry(w)
	w.run(done, "add", notes+"@1.1.0", "--yes", "--set", "NOTES_TOKEN=${env:TOKEN}", "--set", "folder=/notes")
	contains(t, w.run(done, "update").stdout, "No server")
	m.gone.Store("1.1.0")
	contains(
		t,
		w.run(done, "update", "--yes").stderr,
		"1.1.0 → 1.0.0",
		"Version 1.1.0, which you run, has been taken down",
	)
	contains(t, w.Read(w.GlobalConfig), "@example/notes@1.0.0", `"/notes"`, "${env:TOKEN}")
}
