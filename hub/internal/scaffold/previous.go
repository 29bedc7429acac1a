package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// previous is no project's folder, since a name has no dot.
func (p *Project) previous() string { return p.Folder + ".previous" }

// KeepPrevious sets the folder aside and leaves a copy to build in, so that the
// server keeps its data and its path, which an install may have written down.
func (p *Project) KeepPrevious() error {
	if err := p.DropPrevious(); err != nil {
		return err
	}
	err := os.Rename(p.Folder, p.previous())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = errors.Join(os.Mkdir(p.Folder, 0o700), os.CopyFS(p.Folder, os.DirFS(p.previous())))
	}
	if err != nil {
		return fmt.Errorf("cannot keep a copy of the earlier version: %w", err)
	}
	return nil
}

// RestorePrevious undoes all that has happened to the folder since [Project.KeepPrevious].
func (p *Project) RestorePrevious() error {
	if _, err := os.Lstat(p.previous()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.RemoveAll(p.Folder); err != nil {
		return err
	}
	return os.Rename(p.previous(), p.Folder)
}

// DropPrevious removes what [Project.KeepPrevious] set aside.
func (p *Project) DropPrevious() error { return os.RemoveAll(p.previous()) }
