package secret

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/zalando/go-keyring"
)

const service = "roo-mcp-sidecar"

var (
	errNoKey    = errors.New("the keychain no longer has the key")
	errNoAnswer = errors.New("the keychain does not answer")
)

// keychain hands out sealing keys, and waits for the OS only so long.
type keychain struct {
	get     func(service, id string) (string, error)
	set     func(service, id, key string) error
	absent  func() error  // why the OS must not be asked, or nil
	timeout time.Duration // for one answer, and before asking again after a failure

	mu       sync.Mutex
	requests map[string]*request // the latest for each key
}

// request is one request to the OS. It runs on after its callers give up, so
// a key that the user unlocks late is there for the next one.
type request struct {
	deadline time.Time
	done     chan struct{}
	sealer   cipher.AEAD
	err      error
}

func systemKeychain() *keychain {
	return &keychain{
		get:      keyring.Get,
		set:      keyring.Set,
		absent:   systemAbsent,
		timeout:  5 * time.Second,
		requests: map[string]*request{},
	}
}

func systemAbsent() error {
	if strings.EqualFold(os.Getenv("ROO_MCP_KEYCHAIN"), "off") {
		return errors.New("ROO_MCP_KEYCHAIN is off")
	}
	// Without a session bus the D-Bus library would start one and leave it running.
	if runtime.GOOS == "linux" && os.Getenv("DBUS_SESSION_BUS_ADDRESS") == "" {
		if _, err := os.Stat(fmt.Sprintf("/run/user/%d/bus", os.Getuid())); err != nil {
			return errors.New("this session has no keychain")
		}
	}
	return nil
}

// check reports why the keychain cannot be used, without adding to it.
func (k *keychain) check(id string) error {
	if _, err := k.key(cmp.Or(id, "probe")); !errors.Is(err, errNoKey) {
		return err
	}
	return nil
}

func (k *keychain) key(id string) (cipher.AEAD, error) {
	return k.await(id, func() (string, error) { return k.get(service, id) })
}

// keyOrNew returns the key id, or makes one if it does not exist. A new key
// gets a new id, in case the old one is only out of sight.
func (k *keychain) keyOrNew(id string) (string, cipher.AEAD, error) {
	if id != "" {
		if sealer, err := k.key(id); !errors.Is(err, errNoKey) {
			return id, sealer, err
		}
	}
	id = "secrets-" + rand.Text()
	key := make([]byte, 32)
	_, _ = rand.Read(key) // never fails
	text := hex.EncodeToString(key)
	sealer, err := k.await(id, func() (string, error) { return text, k.set(service, id, text) })
	return id, sealer, err
}

// await returns the key id, which query gets from the OS unless it is known.
func (k *keychain) await(id string, query func() (string, error)) (cipher.AEAD, error) {
	r, err := k.request(id, query)
	if err != nil {
		return nil, err
	}
	select {
	case <-r.done:
	case <-time.After(time.Until(r.deadline)):
	}
	if !r.finished() {
		return nil, errNoAnswer
	}
	return r.sealer, r.err
}

// request repeats a failed request only after its deadline, and adds none behind one that hangs.
func (k *keychain) request(id string, query func() (string, error)) (*request, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if r := k.requests[id]; r != nil && (!r.overdue() || !r.finished() || r.err == nil) {
		return r, nil
	}
	if err := k.absent(); err != nil {
		return nil, err
	}
	for _, r := range k.requests {
		if r.overdue() && !r.finished() {
			return nil, errNoAnswer
		}
	}
	r := &request{deadline: time.Now().Add(k.timeout), done: make(chan struct{})}
	k.requests[id] = r
	go func() {
		defer close(r.done)
		switch text, err := query(); {
		case errors.Is(err, keyring.ErrNotFound):
			r.err = errNoKey
		case err != nil:
			r.err = fmt.Errorf("the keychain failed: %w", err)
		default:
			r.sealer, r.err = newSealer(text)
		}
	}()
	return r, nil
}

func (r *request) overdue() bool { return !time.Now().Before(r.deadline) }

func (r *request) finished() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func newSealer(text string) (cipher.AEAD, error) {
	key, err := hex.DecodeString(text)
	if err != nil {
		return nil, errNoKey
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, errNoKey
	}
	return cipher.NewGCMWithRandomNonce(block)
}
