package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockRetry   = 5 * time.Millisecond
	lockTimeout = 10 * time.Second
)

// ErrBusy says that a lock was not released in time.
var ErrBusy = errors.New("another roo-mcp-sidecar process is in the middle of a change, and may be suspended: " +
	"resume or end it, and try again")

// Lock excludes every other holder of key, in this process or another. A holder that dies loses the lock at once. One that
// is suspended keeps it, since it would otherwise overwrite a newer change when it resumes.
func (d *Dir) Lock(ctx context.Context, key string) (unlock func(), err error) {
	if err := os.MkdirAll(d.Path("locks"), 0o700); err != nil {
		return nil, err
	}
	file := flock.New(d.lockPath(key))
	if _, err := file.TryLockContext(ctx, lockRetry); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, err
	}
	return func() { _ = file.Unlock() }, nil
}

// LockBriefly is Lock for a lock that is held only for a moment.
// It fails with [ErrBusy] once a single holder has kept it for ten seconds.
func (d *Dir) LockBriefly(ctx context.Context, key string) (unlock func(), err error) {
	// Waiters do not take turns, so one may wait long behind many holders. Each marks the file, for them to see.
	lastMark := func() (mark time.Time) {
		if info, err := os.Stat(d.lockPath(key)); err == nil {
			mark = info.ModTime()
		}
		return mark
	}
	for {
		mark := lastMark()
		limited, cancel := context.WithTimeoutCause(ctx, lockTimeout, ErrBusy)
		unlock, err = d.Lock(limited, key)
		cancel()
		if err == nil {
			_ = os.Chtimes(d.lockPath(key), time.Time{}, time.Now()) // without it, a waiter only gives up sooner
		}
		if !errors.Is(err, ErrBusy) || lastMark().Equal(mark) {
			return unlock, err
		}
	}
}

func (d *Dir) lockPath(key string) string {
	name := sha256.Sum256([]byte(key))
	return d.Path("locks", hex.EncodeToString(name[:12])+".lock")
}
