package store

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	draftSuffix = ".tmp"
	// No live writer keeps a draft this long.
	abandonedAfter = time.Hour

	inUseLimit = 5 * time.Second
	inUseRetry = 20 * time.Millisecond
)

// WriteFile replaces path so that a reader, or a crash, finds either the old
// content or the new. It replaces a symlink, so resolve one first.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	return replace(path, data, perm, func(draft string) error { return os.Rename(draft, path) })
}

// ReadFile reads a file that another process may be replacing.
func ReadFile(path string) (content []byte, err error) {
	err = whileInUse(func() (err error) {
		content, err = os.ReadFile(path)
		return err
	})
	return content, err
}

// replace writes a draft beside path, and has commit put it in place.
func replace(path string, data []byte, perm fs.FileMode, commit func(draft string) error) error {
	draft, err := writeDraft(path, data, perm)
	if err != nil {
		return err
	}
	if err = whileInUse(func() error { return commit(draft) }); err != nil {
		_ = os.Remove(draft)
	}
	return err
}

func draftPrefix(path string) string { return "." + filepath.Base(path) + ".draft-" }

func writeDraft(path string, data []byte, perm fs.FileMode) (string, error) {
	// The drafts of killed writers may hold keys that the file itself no longer does.
	removeDrafts(filepath.Dir(path), draftPrefix(path))
	draft, err := os.CreateTemp(filepath.Dir(path), draftPrefix(path)+"*"+draftSuffix)
	if err != nil {
		return "", err
	}
	_, err = draft.Write(data)
	if err = errors.Join(err, draft.Chmod(perm), draft.Sync(), draft.Close()); err != nil {
		_ = os.Remove(draft.Name())
	}
	return draft.Name(), err
}

func removeDrafts(folder, prefix string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) || !strings.HasSuffix(entry.Name(), draftSuffix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) >= abandonedAfter {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}

// whileInUse repeats what Windows refuses for as long as another process, often
// a virus scanner, has the file open.
func whileInUse(try func() error) error {
	const accessDenied, sharingViolation = syscall.Errno(5), syscall.Errno(32)
	for deadline := time.Now().Add(inUseLimit); ; time.Sleep(rand.N(inUseRetry)) {
		err := try()
		inUse := runtime.GOOS == "windows" && (errors.Is(err, accessDenied) || errors.Is(err, sharingViolation))
		if !inUse || time.Now().After(deadline) {
			return err
		}
	}
}

// ErrChanged says that another program has written a file since it was read.
var ErrChanged = errors.New("another program keeps changing it")

// ReplaceUnchanged is [WriteFile] for a file that other programs write without our locks.
// It fails with [ErrChanged] unless the file holds before, or is missing and before is nil.
func ReplaceUnchanged(path string, before, data []byte, perm fs.FileMode) error {
	holds := func(path string) bool {
		content, err := os.ReadFile(path)
		return bytes.Equal(content, before) && (err == nil) == (before != nil)
	}
	return replace(path, data, perm, func(draft string) error {
		switch {
		case !holds(path):
			return ErrChanged
		case exchange(draft, path) != nil:
			return os.Rename(draft, path)
		case !holds(draft): // it was written in the moment between
			return cmp.Or(os.Rename(draft, path), ErrChanged)
		}
		return os.Remove(draft)
	})
}
