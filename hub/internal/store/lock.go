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
	name := sha256.Sum256([]byte(key))
	file := flock.New(d.Path("locks", hex.EncodeToString(name[:12])+".lock"))
	if _, err := file.TryLockContext(ctx, lockRetry); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, err
	}
	return func() { _ = file.Unlock() }, nil
}

// LockBriefly is Lock for a lock that is held only for a moment. After ten seconds it fails with [ErrBusy].
func (d *Dir) LockBriefly(ctx context.Context, key string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout, ErrBusy)
	defer cancel()
	return d.Lock(ctx, key)
}
