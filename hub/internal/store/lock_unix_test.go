//go:build unix

package store

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"
)

func add(ctx context.Context, d *Dir, name string, meanwhile func()) error {
	return Update(ctx, d, "names.json", func(names *[]string) error {
		meanwhile()
		*names = append(*names, name)
		return nil
	})
}

func TestAStoppedHolderIsOvertakenAndOverwritesNothing(t *testing.T) {
	const folderVariable = "STORE_TEST_FOLDER"
	if folder := os.Getenv(folderVariable); folder != "" {
		d, _ := Open(folder)
		if err := add(t.Context(), d, "stopped", func() { fmt.Println("holding"); _, _ = io.ReadAll(os.Stdin) }); err != nil {
			t.Fatal(err)
		}
		return
	}
	d := open(t)
	d.patience = 100 * time.Millisecond
	holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	holder.Env = append(os.Environ(), folderVariable+"="+d.Path())
	stdin, _ := holder.StdinPipe()
	stdout, _ := holder.StdoutPipe()
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	bufio.NewScanner(stdout).Scan()

	err := errors.Join(
		holder.Process.Signal(syscall.SIGSTOP), add(t.Context(), d, "first", func() {}), add(t.Context(), d, "second", func() {}),
		holder.Process.Signal(syscall.SIGCONT), stdin.Close(), holder.Wait(),
	)
	if names, _ := Read[[]string](d, "names.json"); err != nil || !slices.Equal(names, []string{"first", "second", "stopped"}) {
		t.Errorf("read %q, %v", names, err)
	}
}

func TestOvertakingRemovesTheDraftThatWasAboutToBeRenamed(t *testing.T) {
	stalled := open(t)
	stalled.patience = time.Hour
	unlock, err := stalled.Lock(t.Context(), "file:names.json")
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	draft, _ := writeDraft(stalled.Path("names.json"), []byte("old"), 0o600)
	err = add(t.Context(), &Dir{stalled.path, 50 * time.Millisecond}, "new", func() {
		if os.Rename(draft, stalled.Path("names.json")) == nil {
			t.Error("the draft could still be renamed")
		}
	})
	if err != nil {
		t.Error(err)
	}
}

func TestASlowHolderKeepsItsLock(t *testing.T) {
	d := open(t)
	d.patience = time.Second
	unlock, err := d.Lock(t.Context(), "key")
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	ctx, cancel := context.WithTimeout(t.Context(), 2*d.patience)
	defer cancel()
	if _, err := d.Lock(ctx, "key"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
