package secret

import (
	"context"
	"errors"
	"time"

	"roo-mcp-sidecar/hub/internal/store"
)

const (
	reservedBytes = 128 << 10 // far more than any token needs
	saveRetry     = 250 * time.Millisecond
	closeLimit    = 10 * time.Second
)

// A Reservation is a place for a value that cannot be asked for twice, such as
// the successor of a refresh token.
type Reservation struct {
	store    *Store
	makeRoom func()
}

// Reserve fails if a value could not be stored now. Otherwise it sets disk
// space aside, and Close waits until the reservation has ended.
func (s *Store) Reserve() (*Reservation, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the process is ending")
	}
	release, err := s.dir.Reserve(fileName, reservedBytes)
	if err != nil {
		return nil, err
	}
	s.reserved.Add(1)
	return &Reservation{s, release}, nil
}

// Replace stores value, if key has one that may be replaced, and then calls done
// and ends the reservation. If the disk refuses, it returns and keeps trying in
// the background. This process reads the new value meanwhile.
func (r *Reservation) Replace(key, value string, may func(current string) bool, done func()) {
	s := r.store
	try := func() (over bool) {
		err := store.Update(context.Background(), s.dir, fileName, func(f *file) error {
			if current, ok, err := s.open(*f, key); !ok || !may(current) {
				return err
			}
			return s.seal(f, key, value)
		})
		if err != nil && !errors.Is(err, errTooLarge) {
			s.unsaved.Store(key, value)
			return false
		}
		s.unsaved.Delete(key)
		done()
		r.End()
		return true
	}
	r.makeRoom()
	if try() {
		return
	}
	go func() {
		for !try() {
			time.Sleep(saveRetry)
		}
	}()
}

// End gives up the reservation.
func (r *Reservation) End() {
	r.makeRoom()
	r.store.reserved.Done()
}

// Close waits up to ten seconds for the values that are on their way. Call it
// before the process exits.
func (s *Store) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	arrived := make(chan struct{})
	go func() {
		s.reserved.Wait()
		close(arrived)
	}()
	select {
	case <-arrived:
	case <-time.After(closeLimit):
	}
}
