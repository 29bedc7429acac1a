//go:build unix

package scaffold

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestACopyThatIsCutShortLosesNoData(t *testing.T) {
	p := &Project{Folder: filepath.Join(t.TempDir(), "dice")}
	pipe, data := filepath.Join(p.Folder, "a-pipe"), filepath.Join(p.Folder, "data")
	err := errors.Join(os.Mkdir(p.Folder, 0o700), syscall.Mkfifo(pipe, 0o600), os.WriteFile(data, nil, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	// A pipe cannot be copied. As after a kill, nothing is restored before the next attempt.
	if p.KeepPrevious() == nil {
		t.Fatal("the pipe was copied")
	}
	_ = os.Remove(pipe)
	if err := errors.Join(p.KeepPrevious(), p.DropPrevious()); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(data); err != nil {
		t.Error(err)
	}
}
