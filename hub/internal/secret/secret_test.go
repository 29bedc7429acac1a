package secret

import (
	"encoding/base64"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zalando/go-keyring"

	"roo-mcp-sidecar/hub/internal/store"
)

// machine is a state folder and a keychain with the item limit of Windows.
type machine struct {
	*testing.T
	stateDir string
	items    sync.Map
	locked   sync.RWMutex // held while the keychain waits for its password
}

func newMachine(t *testing.T) *machine { return &machine{T: t, stateDir: t.TempDir()} }

// process opens the store as a newly started process would.
func (m *machine) process() *Store {
	dir, err := store.Open(m.stateDir)
	if err != nil {
		m.Fatal(err)
	}
	s := Open(dir)
	s.keychain.absent = func() error { return nil }
	s.keychain.get = func(_, id string) (string, error) {
		m.locked.RLock()
		defer m.locked.RUnlock()
		if key, ok := m.items.Load(id); ok {
			return key.(string), nil
		}
		return "", keyring.ErrNotFound
	}
	s.keychain.set = func(_, id, key string) error {
		if len(key) > 2560 {
			return keyring.ErrSetDataTooBig
		}
		m.items.Store(id, key)
		return nil
	}
	return s
}

func (m *machine) set(s *Store, key, value string) {
	m.Helper()
	if err := s.Set(m.Context(), key, value); err != nil {
		m.Error(err)
	}
}

func (m *machine) expect(s *Store, key, want string) {
	m.Helper()
	if got, ok, err := s.Get(key); got != want || ok != (want != "") || err != nil {
		m.Errorf("%s: got %.20q, %v, %v; want %.20q", key, got, ok, err, want)
	}
}

func (m *machine) expectError(s *Store, key, want string) {
	m.Helper()
	if _, _, err := s.Get(key); err == nil || !strings.Contains(err.Error(), want) {
		m.Errorf("%s: got %v, want %q in it", key, err, want)
	}
}

func TestLargeValuesAreSealed(t *testing.T) {
	m := newMachine(t)
	s, token := m.process(), strings.Repeat("tok", 10_000)
	m.set(s, "a", token)
	m.expect(m.process(), "a", token)
	content, _ := os.ReadFile(s.Files()[0])
	text, encoded := string(content), base64.StdEncoding.EncodeToString([]byte("toktok"))
	if strings.Contains(text, "toktok") || strings.Contains(text, encoded) {
		t.Error("the file holds the value unsealed")
	}
	if got := s.Backend(); got != "the OS keychain" {
		t.Errorf("backend: %s", got)
	}
	if s.Set(t.Context(), "a", strings.Repeat("x", maxValueBytes+1)) == nil {
		t.Error("a value past the limit was stored")
	}
	if err := s.Delete(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	m.expect(m.process(), "a", "")
}

func TestASessionWithoutKeychainLosesNothing(t *testing.T) {
	m := newMachine(t)
	m.set(m.process(), "desktop", "1")
	t.Setenv("ROO_MCP_KEYCHAIN", "off")
	ssh := m.process()
	ssh.keychain.absent = systemAbsent

	m.set(ssh, "ssh", "2")
	m.expect(ssh, "ssh", "2")
	m.expectError(ssh, "desktop", "ROO_MCP_KEYCHAIN is off")
	m.expect(m.process(), "desktop", "1")
	if info, err := os.Stat(ssh.Files()[0]); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("file: %v, %v", info, err)
	}
	here, there := ssh.Backend(), m.process().Backend()
	if !strings.HasPrefix(here, "a file") || !strings.Contains(there, "except") {
		t.Errorf("backends: %s; %s", here, there)
	}
}

func TestAHungKeychainIsLeftWaiting(t *testing.T) {
	m := newMachine(t)
	m.set(m.process(), "old", "1")
	m.locked.Lock()
	s := m.process()
	s.keychain.timeout = 10 * time.Millisecond

	m.expect(s, "never set", "")
	m.expectError(s, "old", "does not answer")
	m.set(s, "new", "2")
	m.expect(s, "new", "2")
	m.locked.Unlock()
	for _, request := range s.keychain.requests {
		<-request.done
	}
	m.expect(s, "old", "1")
}

func TestALostKeyCostsOnlyItsValues(t *testing.T) {
	m := newMachine(t)
	m.set(m.process(), "old", "1")
	m.items.Clear()
	m.set(m.process(), "new", "2")
	m.expectError(m.process(), "old", "no longer has the key")
	m.expect(m.process(), "new", "2")
}

func TestConcurrentWritersShareOneKey(t *testing.T) {
	m := newMachine(t)
	var writers sync.WaitGroup
	for i := range 8 {
		s := m.process()
		writers.Go(func() { m.set(s, fmt.Sprint(i), "v") })
	}
	writers.Wait()
	for i := range 8 {
		m.expect(m.process(), fmt.Sprint(i), "v")
	}
	keys := 0
	for range m.items.Range {
		keys++
	}
	if keys != 1 {
		t.Errorf("%d keys in the keychain", keys)
	}
}
