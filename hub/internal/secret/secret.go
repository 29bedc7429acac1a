// Package secret keeps tokens and the values of ${secret:NAME} in one private
// file that every process of this user shares.
//
// Keychains hold only a few kilobytes an item, less than some tokens need, so
// the keychain holds one key and that key seals each value. Where there is no
// keychain, only the file's mode protects it. Names are not sealed: asking for
// a value that was never set does not wake the keychain.
//
// The package does not know what the values mean.
package secret

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"roo-mcp-sidecar/hub/internal/store"
)

const (
	fileName      = "secrets.json"
	maxValueBytes = 1 << 20
)

var errTooLarge = errors.New("the limit is 1 MiB: keep it in a file and store the path")

type file struct {
	KeyID   string           `json:"keyId,omitempty"` // the keychain item that seals new values
	Entries map[string]entry `json:"entries,omitempty"`
}

// Each entry names its own key, so that a session without the keychain (SSH,
// say) can add a value, and a lost key costs only what it sealed.
type entry struct {
	KeyID string `json:"keyId,omitempty"` // empty if Data is not sealed
	Data  []byte `json:"data"`
}

// Store is safe for use by many goroutines and processes.
type Store struct {
	dir      *store.Dir
	keychain *keychain

	unsaved  sync.Map       // by key: the values of reservations that the disk has not taken yet
	reserved sync.WaitGroup // counts the reservations
	mu       sync.Mutex
	closed   bool
}

// Open returns the store in d. It touches neither the file nor the keychain.
// ROO_MCP_KEYCHAIN=off in the environment keeps it from using the keychain at all.
func Open(d *store.Dir) *Store {
	return &Store{dir: d, keychain: systemKeychain()}
}

// Get returns the value under key, and whether there is one.
func (s *Store) Get(key string) (value string, ok bool, err error) {
	if unsaved, ok := s.unsaved.Load(key); ok {
		return unsaved.(string), true, nil
	}
	f, err := store.Read[file](s.dir, fileName)
	if err != nil {
		return "", false, fmt.Errorf("cannot read stored secrets: %w", err)
	}
	return s.open(f, key)
}

func (s *Store) open(f file, key string) (value string, ok bool, err error) {
	e, ok := f.Entries[key]
	if !ok || e.KeyID == "" {
		return string(e.Data), ok, nil
	}
	sealer, err := s.keychain.key(e.KeyID)
	if err != nil {
		const advice = "unlock the keychain, or set the secret or sign in again"
		return "", false, fmt.Errorf("a stored secret is sealed by the OS keychain (%w): %s", err, advice)
	}
	plain, err := sealer.Open(nil, nil, e.Data, []byte(key))
	if err != nil {
		return "", false, errors.New("a stored secret is damaged: set it or sign in again")
	}
	return string(plain), true, nil
}

// Set stores value under key, sealed if the keychain can be used.
func (s *Store) Set(ctx context.Context, key, value string) error {
	return store.Update(ctx, s.dir, fileName, func(f *file) error { return s.seal(f, key, value) })
}

func (s *Store) seal(f *file, key, value string) error {
	if len(value) > maxValueBytes {
		return fmt.Errorf("the secret has %d bytes and %w", len(value), errTooLarge)
	}
	e := entry{Data: []byte(value)}
	if id, sealer, err := s.keychain.keyOrNew(f.KeyID); err == nil {
		f.KeyID = id
		e = entry{KeyID: id, Data: sealer.Seal(nil, nil, e.Data, []byte(key))}
	}
	if f.Entries == nil {
		f.Entries = map[string]entry{}
	}
	f.Entries[key] = e
	return nil
}

// Delete removes the value under key, if there is one.
func (s *Store) Delete(ctx context.Context, key string) error {
	return store.Update(ctx, s.dir, fileName, func(f *file) error {
		delete(f.Entries, key)
		return nil
	})
}

// Rename moves a value to another key, unless there is none, or that key has a value already.
func (s *Store) Rename(ctx context.Context, from, to string) error {
	movable := func(f file) bool {
		_, found := f.Entries[from]
		_, taken := f.Entries[to]
		return found && !taken
	}
	// Nearly always there is nothing to do, and no need for the lock.
	if f, _ := store.Read[file](s.dir, fileName); !movable(f) {
		return nil
	}
	return store.Update(ctx, s.dir, fileName, func(f *file) error {
		if !movable(*f) {
			return nil
		}
		value, _, err := s.open(*f, from)
		if err != nil {
			return err
		}
		delete(f.Entries, from)
		return s.seal(f, to, value)
	})
}

// Backend says, for a person, what protects the values.
func (s *Store) Backend() string {
	f, _ := store.Read[file](s.dir, fileName) // Get reports an unreadable file
	if err := s.keychain.check(f.KeyID); err != nil {
		return fmt.Sprintf("a file that only you can read, %s (%v)", s.dir.Path(fileName), err)
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(f.Entries)), func(e entry) bool { return e.KeyID == "" }) {
		return "the OS keychain, except for values stored while it was unavailable: set those again to seal them"
	}
	return "the OS keychain"
}

// Files returns the paths that change when a value does.
func (s *Store) Files() []string { return []string{s.dir.Path(fileName)} }

// Keys lists the keys that begin with prefix, without it.
func (s *Store) Keys(prefix string) ([]string, error) {
	f, err := store.Read[file](s.dir, fileName)
	names := []string{}
	for _, key := range slices.Sorted(maps.Keys(f.Entries)) {
		if name, found := strings.CutPrefix(key, prefix); found {
			names = append(names, name)
		}
	}
	return names, err
}
