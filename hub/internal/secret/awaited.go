package secret

import (
	"context"
	"errors"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/internal/store"
)

const (
	roomForAValue = 128 << 10 // far more than any token needs
	saveRetry     = 250 * time.Millisecond
	closeLimit    = 10 * time.Second
)

// awaited tracks the values that are on their way to the file.
type awaited struct {
	count   sync.WaitGroup
	unsaved sync.Map // by key: values that the disk has not taken yet

	mu     sync.Mutex
	closed bool
}

// A Reservation is a place for a value that cannot be asked for twice, such as
// the successor of a refresh token.
type Reservation struct {
	store    *Store
	makeRoom func()
}

// Reserve fails if a value could not be stored now. Otherwise it sets disk
// space aside, and Close waits until the reservation is done.
func (s *Store) Reserve() (*Reservation, error) {
	s.awaited.mu.Lock()
	defer s.awaited.mu.Unlock()
	if s.awaited.closed {
		return nil, errors.New("the process is ending")
	}
	release, err := s.dir.Reserve(fileName, roomForAValue)
	if err != nil {
		return nil, err
	}
	s.awaited.count.Add(1)
	return &Reservation{s, release}, nil
}

// Replace stores value if key has one that may be replaced. If the disk refuses,
// it calls delayed and keeps trying, while this process reads the new value.
func (r *Reservation) Replace(key, value string, may func(current string) bool, delayed func()) {
	s := r.store
	defer s.awaited.unsaved.Delete(key)
	r.makeRoom()
	for delayed = sync.OnceFunc(delayed); ; time.Sleep(saveRetry) {
		err := store.Update(context.Background(), s.dir, fileName, func(f *file) error {
			if current, ok, err := s.open(*f, key); !ok || !may(current) {
				return err
			}
			return s.seal(f, key, value)
		})
		if err == nil || errors.Is(err, errTooLarge) {
			return
		}
		s.awaited.unsaved.Store(key, value)
		delayed()
	}
}

// Done ends the reservation.
func (r *Reservation) Done() {
	r.makeRoom()
	r.store.awaited.count.Done()
}

// Close waits up to ten seconds for the values that are on their way. Call it
// before the process exits.
func (s *Store) Close() {
	s.awaited.mu.Lock()
	s.awaited.closed = true
	s.awaited.mu.Unlock()
	arrived := make(chan struct{})
	go func() {
		s.awaited.count.Wait()
		close(arrived)
	}()
	select {
	case <-arrived:
	case <-time.After(closeLimit):
	}
}
