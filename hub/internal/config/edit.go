package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"roo-mcp-sidecar/hub/internal/store"
)

// A Change edits a document. If it fails, nothing is saved.
type Change func(*Document) error

// Edit applies change to the file as it is now, under a lock that all users of
// state share, and replaces it atomically. It creates a missing file, and never
// writes over one that it cannot read.
func Edit(ctx context.Context, state *store.Dir, path string, change Change) (before, after File, err error) {
	target, unlock, err := lock(ctx, state, path)
	if err != nil {
		return before, after, err
	}
	defer unlock()

	before, doc := load(path)
	if doc == nil {
		return before, before, fmt.Errorf("%s was not changed; mend it first: %w", path, before.Problem)
	}
	if err := change(doc); err != nil {
		return before, before, err
	}
	if before.Exists && !doc.changed {
		return before, before, nil
	}
	if after, err = save(state, target, doc); err != nil {
		return before, before, fmt.Errorf("cannot save %s: %w", path, err)
	}
	return before, after, nil
}

func lock(ctx context.Context, state *store.Dir, path string) (target string, unlock func(), err error) {
	if target, err = followLinks(path); err != nil {
		return "", nil, fmt.Errorf("cannot save %s: %w", path, err)
	}
	if unlock, err = state.Lock(ctx, "config:"+target); err != nil {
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

func save(state *store.Dir, target string, doc *Document) (File, error) {
	raw, err := encodeLike(doc.original, doc.Bytes())
	if err != nil {
		return File{}, err
	}
	if len(raw) > maxFileBytes {
		return File{}, fmt.Errorf("with this change %w", errTooLarge)
	}
	file, _ := parse(doc.path, raw)
	if file.Problem != nil {
		return file, fmt.Errorf("with this change %s", file.Problem.Message)
	}
	if bytes.Equal(raw, doc.original) {
		return file, nil
	}
	if doc.removed {
		if _, err := backUp(state, target, doc.original); err != nil {
			return file, fmt.Errorf("the backup failed: %w", err)
		}
	}
	return file, replace(target, raw)
}

func replace(target string, raw []byte) error {
	mode := fs.FileMode(0o600) // people put keys in these files
	if info, err := os.Stat(target); err == nil {
		// A rename would succeed whatever the file's own mode says.
		if mode = info.Mode().Perm(); mode&0o222 == 0 {
			return errors.New("it is read-only")
		}
	}
	return store.WriteFile(target, raw, mode)
}
