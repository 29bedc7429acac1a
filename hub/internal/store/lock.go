package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockRetry    = 5 * time.Millisecond
	lockPatience = 10 * time.Second
	// signsOfLife is how often a holder touches its lock within that patience.
	signsOfLife = 20
)

var errOvertaken = errors.New("another process took over the lock")

// A lock is a series of files, of which the last counts. A stopped process keeps
// its hold on a file, and Windows will not remove one that is held, so whoever
// overtakes such a holder adds the next.
type lock struct {
	stem       string
	generation int
}

func (l lock) path() string {
	if l.generation == 0 {
		return l.stem + ".lock"
	}
	return fmt.Sprintf("%s.%d.lock", l.stem, l.generation)
}

func (l lock) next() lock { return lock{l.stem, l.generation + 1} }

func (l lock) overtaken() bool {
	_, err := os.Stat(l.next().path())
	return err == nil
}

func (l lock) touch() { _ = os.Chtimes(l.path(), time.Now(), time.Now()) }

func (l lock) touchedAt() time.Time {
	info, err := os.Stat(l.path())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Lock excludes every other holder of key, in this process or another. A holder
// that dies loses it at once, and one that is stopped after ten seconds, without
// being told. To change a file, use [Dir.Edit], which is safe against that.
func (d *Dir) Lock(ctx context.Context, key string) (unlock func(), err error) {
	_, unlock, err = d.acquire(ctx, key)
	return unlock, err
}

// TryLock is for what even a stopped holder must keep. It returns nil if there is one.
func (d *Dir) TryLock(key string) (unlock func()) {
	file := flock.New(lock{stem: d.lockStem(key)}.path())
	if held, _ := file.TryLock(); !held {
		return nil
	}
	return func() { _ = file.Unlock() }
}

func (d *Dir) lockStem(key string) string {
	name := sha256.Sum256([]byte(key))
	return d.Path("locks", hex.EncodeToString(name[:12]))
}

func (d *Dir) acquire(ctx context.Context, key string) (l lock, unlock func(), err error) {
	if err := os.MkdirAll(d.Path("locks"), 0o700); err != nil {
		return l, nil, err
	}
	l.stem = d.lockStem(key)
	// Tries are counted, not time, since the holder may have slept as long as we did.
	var lastSign time.Time
	for quietTries := 0; ctx.Err() == nil; quietTries++ {
		file := flock.New(l.path())
		held, err := file.TryLock()
		switch {
		case err != nil:
			return l, nil, err
		case l.overtaken(), !held && quietTries > int(d.patience/lockRetry):
			_ = file.Unlock()
			l, quietTries = l.next(), 0
			continue
		case held:
			return l, d.keep(l, file), nil
		}
		if sign := l.touchedAt(); !sign.Equal(lastSign) {
			lastSign, quietTries = sign, 0
		}
		select {
		case <-ctx.Done():
		case <-time.After(lockRetry):
		}
	}
	return l, nil, ctx.Err()
}

// keep shows signs of life until the lock is given up.
func (d *Dir) keep(l lock, file *flock.Flock) (unlock func()) {
	l.touch()
	released := make(chan struct{})
	go func() {
		for beat := time.Tick(d.patience / signsOfLife); ; l.touch() {
			select {
			case <-released:
				return
			case <-beat:
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(released)
		_ = file.Unlock()
	})
}

// Save replaces the file that is being edited, as [WriteFile] does.
type Save func(data []byte, perm fs.FileMode) error

// Edit runs edit, which reads the file at path and may save it, under the lock
// key. If this process was stopped and overtaken meanwhile, save writes nothing
// and fails; edit must return that error, and is then run again.
func (d *Dir) Edit(ctx context.Context, key, path string, edit func(Save) error) error {
	for {
		if err := d.editOnce(ctx, key, path, edit); !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

func (d *Dir) editOnce(ctx context.Context, key, path string, edit func(Save) error) error {
	l, unlock, err := d.acquire(ctx, key)
	if err != nil {
		return err
	}
	defer unlock()
	if l.generation > 0 {
		// A holder that was stopped after its last check must find nothing to rename.
		removeDrafts(filepath.Dir(path), draftPrefix(path), 0)
	}
	return edit(func(data []byte, perm fs.FileMode) error {
		err := replace(path, data, perm, func(draft string) error {
			if l.overtaken() {
				return errOvertaken
			}
			return os.Rename(draft, path)
		})
		if err != nil && l.overtaken() {
			return errOvertaken
		}
		return err
	})
}
