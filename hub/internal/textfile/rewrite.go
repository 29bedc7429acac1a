package textfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"roo-mcp-sidecar/hub/internal/store"
)

// maxAttempts is how often an edit starts over because another program wrote the file.
const maxAttempts = 20

// Edit calls edit under the lock that all of our edits of a file share, and again for as long as
// it fails with [store.ErrChanged]. target is the file to replace, with links followed.
func Edit(ctx context.Context, state *store.Dir, path string, edit func(target string) error) error {
	target, err := followLinks(path)
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	unlock, err := state.LockBriefly(ctx, "config:"+target)
	if err != nil {
		return fmt.Errorf("cannot lock %s: %w", path, err)
	}
	defer unlock()
	for attempt := 1; ; attempt++ {
		if err := edit(target); !errors.Is(err, store.ErrChanged) || attempt == maxAttempts {
			return err
		}
		time.Sleep(rand.N(20 * time.Millisecond))
	}
}

// Rewrite replaces the text of another program's file with what change makes of it, in the
// same encoding. A missing file's text is nil, and nil removes a file. change may run again.
func Rewrite(ctx context.Context, state *store.Dir, path string, change func(text []byte) ([]byte, error)) error {
	return Edit(ctx, state, path, func(target string) error {
		original, before, err := ReadForeign(target)
		var after []byte
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			after, err = change(before)
		}
		if err != nil {
			// It may have been caught half written.
			time.Sleep(20 * time.Millisecond)
			if now, _, _ := ReadForeign(target); !bytes.Equal(now, original) {
				return store.ErrChanged
			}
			return err
		}
		if bytes.Equal(before, after) && (before == nil) == (after == nil) {
			return nil
		} else if after == nil {
			return os.Remove(target)
		}
		raw, err := EncodeLike(original, after)
		if err != nil {
			return err
		}
		return Replace(target, original, raw)
	})
}

// followLinks returns the file to replace, and creates its folder.
func followLinks(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if target, err := filepath.EvalSymlinks(path); !errors.Is(err, fs.ErrNotExist) {
		return target, err
	}
	// Following it would let a repository choose where we create a file.
	if target, err := os.Readlink(path); err == nil {
		return "", fmt.Errorf("it is a link to %q, which does not exist: create that file or remove the link", target)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	return filepath.Join(folder, filepath.Base(path)), err
}

// Replace writes a file atomically if it still holds before, and keeps its mode.
func Replace(target string, before, raw []byte) error {
	mode := fs.FileMode(0o600) // people put keys in these files
	if info, err := os.Stat(target); err == nil {
		// A rename would succeed whatever the file's own mode says.
		mode = info.Mode().Perm()
		if mode&0o222 == 0 {
			return errors.New("it is read-only")
		}
	}
	return store.ReplaceUnchanged(target, before, raw, mode)
}
