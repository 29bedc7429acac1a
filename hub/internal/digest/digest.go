// Package digest names content. Consent, pins and the cache are stored under
// its results, so they may never change.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Of identifies a sequence of strings.
func Of(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
