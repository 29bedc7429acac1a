// Package guard holds the limits that the JSON-RPC frontend and the MCP frontend share,
// so that one request harms only itself.
package guard

import (
	"errors"
	"fmt"
	"log"
	"runtime/debug"
)

// The limits on what a peer sends.
const (
	MaxOpenRequests = 10_000
	MaxMessageBytes = 128 << 20
)

var (
	// ErrTooMany refuses a request beyond MaxOpenRequests.
	ErrTooMany = fmt.Errorf("%d requests are open already, which is the limit", MaxOpenRequests)
	// ErrPanic is wrapped by the error that stands for a panic.
	ErrPanic = errors.New("internal error")
)

// Run turns a panic in work into an error, and logs its stack.
func Run[T any](work func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Printf("panic: %v\n%s", cause, debug.Stack())
			err = fmt.Errorf("%w: %v", ErrPanic, cause)
		}
	}()
	return work()
}
