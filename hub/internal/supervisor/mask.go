package supervisor

import (
	"slices"
	"sync"
	"sync/atomic"

	"roo-mcp-sidecar/hub/internal/redact"
)

// keptTokens covers the requests that are still open when a token is renewed.
const keptTokens = 4

// A launch lasts until the server is restarted, or its entry starts it in another way.
// It holds the keys and tokens that the server has been given in that time.
type launch struct {
	masker atomic.Pointer[redact.Masker] // nil while there are none

	mu           sync.Mutex
	keys, tokens []string
}

func (l *launch) addKeys(keys []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.keys = slices.Compact(slices.Sorted(slices.Values(append(l.keys, keys...))))
	if len(l.keys) > 0 {
		l.masker.Store(redact.NewMasker(slices.Concat(l.keys, l.tokens)))
	}
}

func (l *launch) addToken(token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.tokens, token) {
		l.tokens = lastOf(append(l.tokens, token), keptTokens)
		l.masker.Store(redact.NewMasker(slices.Concat(l.keys, l.tokens)))
	}
}

func (l *launch) mask(text string) string { return l.masker.Load().Mask(text) }

// ResultMasker is nil if there is nothing to mask, or the user wants results as they are.
func (v *Server) ResultMasker() *redact.Masker {
	if mask := v.Entry.MaskResults; mask != nil && !*mask {
		return nil
	}
	return v.launch.masker.Load()
}

// MaskGivenKeys hides the keys and tokens that any server was given.
func (s *Snapshot) MaskGivenKeys(text string) string {
	for _, v := range s.Servers {
		if v.MayRun() {
			text = v.launch.mask(text)
		}
	}
	return text
}
