package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
)

// previous is no project's folder, since a name has no dot.
func (p *Project) previous() string { return p.Folder + ".previous" }

// KeepPrevious sets the folder aside and leaves a copy to build in, so that the
// server keeps its data and its path, which an install may have written down.
func (p *Project) KeepPrevious() error {
	if err := p.DropPrevious(); err != nil {
		return err
	}
	if _, err := os.Lstat(p.Folder); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// The copy is made first, so that a kill during it leaves the folder whole.
	draft := p.Folder + ".copy"
	defer os.RemoveAll(draft)
	err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700), os.CopyFS(draft, os.DirFS(p.Folder)))
	if err != nil {
		return fmt.Errorf("cannot keep a copy of the earlier version: %w", err)
	}
	if err := os.Rename(p.Folder, p.previous()); err != nil {
		return fmt.Errorf("cannot set the earlier version aside: %w", err)
	}
	return os.Rename(draft, p.Folder)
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

// IsUsedBy reports whether an entry names the project's folder, or something in it.
func (p *Project) IsUsedBy(entry config.Entry) bool {
	folder := strings.ToLower(p.Folder + string(filepath.Separator))
	return slices.ContainsFunc(append([]string{entry.Cwd, entry.Command}, entry.Args...), func(word string) bool {
		return strings.Contains(strings.ToLower(filepath.Clean(word)+string(filepath.Separator)), folder)
	})
}

// SetAsideLeftovers moves away the files of a deleted server of the same name. They may
// be the user's data, but they are not what the user approved for the new one.
func (p *Project) SetAsideLeftovers() error {
	err := os.Rename(p.Folder, p.Folder+".old-"+time.Now().Format("20060102-150405.000"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot move the files of an earlier server of this name: %w", err)
	}
	return nil
}
