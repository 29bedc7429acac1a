package npx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

const lockRetry = 50 * time.Millisecond

var errInUse = errors.New("another window or agent is running this package: close it, and try again")

// lockCache keeps others from installing the package, and undoes an install that was interrupted.
// All changes in the cache go through the root, since a sandboxed install may have left links there.
func (r *resolver) lockCache(ctx context.Context) (cache *os.Root, unlock func(), err error) {
	if os.MkdirAll(filepath.Join(r.cache(), ourFolder), 0o700) != nil {
		return nil, nil, errUnusual
	}
	if cache, err = os.OpenRoot(r.cache()); err != nil {
		return nil, nil, errUnusual
	}
	file, err := cache.OpenFile(r.ours(".lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		cache.Close()
		return nil, nil, errUnusual
	}
	r.lock, unlock = file, func() {
		r.lock = nil
		release(file)
		cache.Close()
	}
	if err := r.awaitLock(ctx); err != nil {
		unlock()
		return nil, nil, fmt.Errorf("another process is still installing %s: %w", r.spec, err)
	}
	if err := r.undoInterrupted(cache); err != nil {
		unlock()
		return nil, nil, fmt.Errorf("cannot undo an interrupted install of %s in %s: %w", r.spec, r.cache(), err)
	}
	return cache, unlock, nil
}

func (r *resolver) awaitLock(ctx context.Context) error {
	for waited := lockRetry; lockedByOther(r.lock, true); waited += lockRetry {
		if waited == progressPause {
			r.Log(LevelProgress, fmt.Sprintf("Waiting for another process, which is installing %s.", r.spec))
		}
		select {
		case <-time.After(lockRetry):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// use marks the installed copy as running, until done is called.
func (r *resolver) use(ctx context.Context) (done func(), err error) {
	cache, unlock, err := r.lockCache(ctx)
	if errors.Is(err, errUnusual) {
		return func() {}, nil // nobody can replace it in a cache that cannot be written
	} else if err != nil {
		return nil, err
	}
	defer unlock()
	file, err := cache.OpenFile(r.ours(".use"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	lockedByOther(file, false) // it is locked exclusively only under the cache's lock
	return sync.OnceFunc(func() { release(file) }), nil
}

// inUse reports whether a server runs from the installed copy. The caller holds the cache's lock.
func (r *resolver) inUse(ctx context.Context, cache *os.Root) bool {
	file, err := cache.OpenFile(r.ours(".use"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return true
	}
	defer release(file)
	// npx itself and earlier releases take no lock.
	commands, _ := exec.CommandContext(ctx, "ps", "-A", "-ww", "-o", "args=").Output()
	return lockedByOther(file, true) || bytes.Contains(commands, []byte(filepath.Join(r.cache(), r.folder())))
}
