package remote

import (
	"net/http"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

const apiKey = "k-3f9a1c77e2"

var readsSecret = M{"headers": M{"X-Api-Key": "${secret:WEB_KEY}"}}

// requireKey quotes a wrong key back, as careless servers do.
func requireKey(key string) middleware {
	return intercept(func(w http.ResponseWriter, r *http.Request) bool {
		got := r.Header.Get("X-Api-Key")
		if got != key {
			http.Error(w, "unknown key "+got, http.StatusForbidden)
		}
		return got != key
	})
}

func TestASecretIsAskedForOnce(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	servers := startServer(t, sessions, requireKey(apiKey)).config(readsSecret)
	servers["twin"] = servers["web"]
	w.Project(servers)

	s := w.Launch()
	s.Always("askSecret", M{"value": apiKey})
	s.Initialize(w, M{"capabilities": M{"secrets": true}})
	s.AwaitStates("twin:connected web:connected")
	s.Expect("completed", work, nil)
	harness.Equal(t, "questions", len(s.Received("askSecret")), 1)
	harness.Lacks(t, s.Transcript()+w.Read(w.ProjectConfig), apiKey)
	s.Close()

	connected(w).Expect("completed", work, nil)
}

func TestSecretSetWakesAWaitingServer(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	w.Global(startServer(t, stateless, requireKey(apiKey)).config(readsSecret))
	s := w.Start()
	harness.Contains(t, s.AwaitState("web", "needs-secret").Error, "WEB_KEY")
	setSecret(w, apiKey)
	s.AwaitState("web", "connected")

	report, _, _ := w.Run("", "doctor")
	harness.Contains(t, report, "secrets.json")
	harness.Lacks(t, report, apiKey)
}

func TestAWrongSecretIsNotQuotedBack(t *testing.T) {
	t.Parallel()
	w := harness.NewWorld(t)
	w.Global(startServer(t, sse, requireKey("another")).config(readsSecret))
	setSecret(w, apiKey)
	s := w.Start()
	harness.Contains(t, s.AwaitState("web", "failed").Error, "403", "unknown key")
	harness.Lacks(t, s.Transcript(), apiKey)
}

func setSecret(w *harness.World, value string) {
	w.T.Helper()
	if _, stderr, code := w.Run(value+"\n", "secret", "set", "WEB_KEY"); code != 0 {
		w.T.Fatal(stderr)
	}
}
