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
	"testing/synctest"
	"time"
)

func add(ctx context.Context, d *Dir, name string, meanwhile func()) error {
	return Update(ctx, d, "names.json", func(names *[]string) error {
		meanwhile()
		*names = append(*names, name)
		return nil
	})
}

func TestASuspendedHolderKeepsItsLockAndNoEditIsLost(t *testing.T) {
	const folderVariable = "STORE_TEST_FOLDER"
	if folder := os.Getenv(folderVariable); folder != "" {
		d, _ := Open(folder)
		if err := add(
			t.Context(),
			d,
			"stopped",
			func() { fmt.Println("holding"); _, _ = io.ReadAll(os.Stdin) },
		); err != nil {
			t.Fatal(err)
		}
		return
	}
	d := open(t)
	holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	holder.Env = append(os.Environ(), folderVariable+"="+d.Path())
	stdin, _ := holder.StdinPipe()
	stdout, _ := holder.StdoutPipe()
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	bufio.NewScanner(stdout).Scan()

	if err := holder.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		if err := add(t.Context(), d, "refused", func() {}); !errors.Is(err, ErrBusy) {
			t.Errorf("got %v", err)
		}
	})
	err := errors.Join(holder.Process.Signal(syscall.SIGCONT), stdin.Close(), holder.Wait(),
		add(t.Context(), d, "later", func() {}))
	if names, _ := Read[[]string](d, "names.json"); err != nil || !slices.Equal(names, []string{"stopped", "later"}) {
		t.Errorf("read %q, %v", names, err)
	}
}

func TestAWaiterOutlastsManyBriefHolders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := open(t)
		go func() {
			for range 5 {
				_ = add(t.Context(), d, "other", func() { time.Sleep(lockTimeout/2 + time.Microsecond) })
			}
		}()
		synctest.Wait()
		if err := add(t.Context(), d, "waiter", func() {}); err != nil {
			t.Error(err)
		}
		time.Sleep(5 * lockTimeout) // lets the others end
	})
}
