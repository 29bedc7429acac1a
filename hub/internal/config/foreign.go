package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"roo-mcp-sidecar/hub/internal/store"
)

// This file edits other programs' files with the care that Edit gives ours.

// OpenSection opens a JSON text whose servers stand under key.
func OpenSection(path string, text []byte, key string) (*Document, error) {
	root, err := ParseTree(text)
	if err != nil {
		return nil, err
	}
	if kind := kindOf(Field(root, key)); root.Value != nil && kindOf(root) != '{' || kind != '{' && kind != 'n' {
		return nil, fmt.Errorf("it is not an object with its servers under %q", key)
	}
	return newDocument(path, text, text, root, []string{key}), nil
}

// Rewrite replaces a file's text with what change makes of it, in the same
// encoding, after a backup. A missing file's text is nil, and nil removes a file.
func Rewrite(ctx context.Context, state *store.Dir, path string, change func(text []byte) ([]byte, error)) (backup string, err error) {
	target, unlock, err := lock(ctx, state, path)
	if err != nil {
		return "", err
	}
	defer unlock()
	var text []byte
	original, err := readBytes(target)
	if err == nil {
		text, err = ReadText(target)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if text, err = change(text); err != nil {
		return "", err
	}
	if original != nil {
		if backup, err = backUp(state, target, original); err != nil {
			return "", fmt.Errorf("the backup failed: %w", err)
		}
	}
	if text == nil {
		return backup, os.Remove(target)
	}
	if text, err = encodeLike(original, text); err != nil {
		return "", err
	}
	return backup, replace(target, text)
}
