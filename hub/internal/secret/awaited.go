package secret

import (
	"errors"
	"sync"
)

// roomForAValue is far more than any token needs.
const roomForAValue = 128 << 10

// awaited counts the values that are on their way.
type awaited struct {
	mu     sync.Mutex
	closed bool
	count  sync.WaitGroup
}

// A Reservation is a place for a value that cannot be asked for twice, such as
// the successor of a refresh token.
type Reservation struct {
	awaited *awaited
	// MakeRoom frees the disk space that was set aside. Call it just before storing.
	MakeRoom func()
}

// Reserve fails if a value could not be stored now. Otherwise Close waits until
// the reservation is done.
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
	return &Reservation{&s.awaited, release}, nil
}

// Hurried reports whether Close is waiting.
func (r *Reservation) Hurried() bool {
	r.awaited.mu.Lock()
	defer r.awaited.mu.Unlock()
	return r.awaited.closed
}

// Done ends the reservation.
func (r *Reservation) Done() {
	r.MakeRoom()
	r.awaited.count.Done()
}

// Close returns when no value is on its way. Call it before the process exits.
func (s *Store) Close() {
	s.awaited.mu.Lock()
	s.awaited.closed = true
	s.awaited.mu.Unlock()
	s.awaited.count.Wait()
}
