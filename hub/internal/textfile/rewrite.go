package textfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"roo-mcp-sidecar/hub/internal/store"
)

// Rewrite replaces a file's text with what change makes of it, in the same
// encoding, after a backup. A missing file's text is nil, and nil removes a file.
func Rewrite(ctx context.Context, state *store.Dir, path string, change func(text []byte) ([]byte, error)) (backup string, err error) {
	target, unlock, err := Lock(ctx, state, path)
	if err != nil {
		return "", err
	}
	defer unlock()
	var text []byte
	original, err := ReadBytes(target)
	if err == nil {
		var problem *Problem
		if text, problem = Decode(original); problem != nil {
			err = problem
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if text, err = change(text); err != nil {
		return "", err
	}
	if original != nil {
		if backup, err = BackUp(state, target, original); err != nil {
			return "", fmt.Errorf("the backup failed: %w", err)
		}
	}
	if text == nil {
		return backup, os.Remove(target)
	}
	if text, err = EncodeLike(original, text); err != nil {
		return "", err
	}
	return backup, Replace(target, text)
}

// Lock takes the lock that all of our edits of a file share, and returns the file to replace.
func Lock(ctx context.Context, state *store.Dir, path string) (target string, unlock func(), err error) {
	if target, err = followLinks(path); err != nil {
		return "", nil, fmt.Errorf("cannot save %s: %w", path, err)
	}
	if unlock, err = state.LockBriefly(ctx, "config:"+target); err != nil {
		return "", nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return target, unlock, nil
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

// Replace writes a file atomically, and keeps its mode.
func Replace(target string, raw []byte) error {
	mode := fs.FileMode(0o600) // people put keys in these files
	if info, err := os.Stat(target); err == nil {
		// A rename would succeed whatever the file's own mode says.
		if mode = info.Mode().Perm(); mode&0o222 == 0 {
			return errors.New("it is read-only")
		}
	}
	return store.WriteFile(target, raw, mode)
}
