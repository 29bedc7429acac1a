//go:build !linux && !darwin

package store

import "errors"

// exchange swaps two files in one step.
func exchange(_, _ string) error {
	return errors.ErrUnsupported
}
