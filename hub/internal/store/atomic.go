package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile replaces path so that a reader, or a crash, finds either the old
// content or the new. It replaces a symlink, so resolve one first.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	sibling, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	_, err = sibling.Write(data)
	if err = errors.Join(err, sibling.Chmod(perm), sibling.Sync(), sibling.Close()); err == nil {
		err = os.Rename(sibling.Name(), path)
	}
	if err != nil {
		_ = os.Remove(sibling.Name())
	}
	return err
}
