package config

import (
	"bytes"
	"context"
	"fmt"

	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/textfile"
)

// A Change edits a document. If it fails, nothing is saved.
type Change func(*Document) error

// Edit applies change to the file as it is now, under a lock that all users of
// state share, and replaces it atomically. It creates a missing file, and never
// writes over one that it cannot read.
func Edit(ctx context.Context, state *store.Dir, path string, change Change) (before, after File, err error) {
	err = textfile.Edit(ctx, state, path, func(target string) error {
		var doc *Document
		before, doc = load(path)
		if doc == nil {
			return fmt.Errorf("%s was not changed; fix it first: %w", path, before.Problem)
		}
		unchanged := doc.Bytes()
		if err := change(doc); err != nil {
			return err
		}
		if before.Exists && bytes.Equal(doc.Bytes(), unchanged) {
			after = before
			return nil
		}
		after, err = save(state, target, doc)
		if err != nil {
			return fmt.Errorf("cannot save %s: %w", path, err)
		}
		return nil
	})
	return before, after, err
}

func save(state *store.Dir, target string, doc *Document) (File, error) {
	raw, err := textfile.EncodeLike(doc.original, doc.Bytes())
	if err != nil {
		return File{}, err
	}
	if len(raw) > textfile.MaxBytes {
		return File{}, fmt.Errorf("with this change %w", textfile.ErrTooLarge)
	}
	file := Parse(doc.path, raw)
	if file.Problem != nil {
		return file, fmt.Errorf("with this change %s", file.Problem.Message)
	}
	if doc.removed {
		if _, err := textfile.BackUp(state, target, doc.original); err != nil {
			return file, fmt.Errorf("the backup failed: %w", err)
		}
	}
	return file, textfile.Replace(target, doc.original, raw)
}
