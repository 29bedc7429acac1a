// Package store keeps the files of the state folder, which several processes
// share: each is private, versioned, replaced atomically and locked while it is
// changed. It knows nothing of what they hold.
package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	formatVersion = 1

	lockRetry = 5 * time.Millisecond
)

// Why a file cannot be read. Neither kind is ever written over by Update.
var (
	ErrDamaged = errors.New("is damaged")
	ErrNewer   = errors.New("was written by a newer version of roo-mcp-sidecar")
)

// Dir is the state folder.
type Dir struct{ path string }

// Open creates the folder if it is missing.
func Open(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot use the state folder: %w", err)
	}
	return &Dir{path}, nil
}

// Path names a file or folder inside d.
func (d *Dir) Path(elem ...string) string {
	return filepath.Join(append([]string{d.path}, elem...)...)
}

// Lock excludes every other holder of key, in this process or another. The
// system releases the lock of a process that dies.
func (d *Dir) Lock(ctx context.Context, key string) (unlock func(), err error) {
	if err := os.MkdirAll(d.Path("locks"), 0o700); err != nil {
		return nil, err
	}
	name := sha256.Sum256([]byte(key))
	lock := flock.New(d.Path("locks", hex.EncodeToString(name[:12])+".lock"))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Read returns the zero value for a file that does not exist.
func Read[T any](d *Dir, name string) (value T, err error) {
	path := d.Path(name)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	} else if err != nil {
		return value, err
	}
	// A mistyped field does not stop the decoder, so the version is known even then.
	var file envelope[T]
	err = json.Unmarshal(content, &file)
	switch {
	case file.Version > formatVersion:
		return value, fmt.Errorf("%s %w: upgrade to use it", path, ErrNewer)
	case err != nil || file.Version != formatVersion:
		return value, fmt.Errorf("%s %w: restore or delete it", path, ErrDamaged)
	}
	return file.Data, nil
}

// Write replaces a file whatever it held. Use Update where that matters.
func Write[T any](d *Dir, name string, value T) error {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false) // raw JSON must come back as the bytes it was
	if err := encoder.Encode(envelope[T]{formatVersion, value}); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(d.Path(name)), 0o700); err != nil {
		return err
	}
	return WriteFile(d.Path(name), content.Bytes(), 0o600)
}

// Update reads, changes and writes a file under its lock.
func Update[T any](ctx context.Context, d *Dir, name string, change func(*T) error) error {
	unlock, err := d.Lock(ctx, "file:"+name)
	if err != nil {
		return err
	}
	defer unlock()
	value, err := Read[T](d, name)
	if err != nil {
		return err
	}
	if err := change(&value); err != nil {
		return err
	}
	return Write(d, name, value)
}
