package hub

import (
	"slices"
	"sync"
	"sync/atomic"

	"roo-mcp-sidecar/hub/internal/redact"
)

const (
	maskedNote = "[A key or token that this server was given is masked as *** in this result. Do not write it back in its place.]"
	// keptTokens covers the requests that are still open when a token is renewed.
	keptTokens = 4
)

// givenKeys are the keys and tokens that one launch has given its server.
type givenKeys struct {
	masker atomic.Pointer[redact.Masker] // nil while there are none

	mu           sync.Mutex
	keys, tokens []string
}

func (g *givenKeys) addKeys(keys []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.keys = slices.Compact(slices.Sorted(slices.Values(append(g.keys, keys...)))); len(g.keys) > 0 {
		g.masker.Store(redact.NewMasker(slices.Concat(g.keys, g.tokens)))
	}
}

func (g *givenKeys) addToken(token string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Contains(g.tokens, token) {
		g.tokens = append(g.tokens[max(0, len(g.tokens)+1-keptTokens):], token)
		g.masker.Store(redact.NewMasker(slices.Concat(g.keys, g.tokens)))
	}
}

// resultMasker is nil if there is nothing to mask, or the user wants results as they are.
func (s *Server) resultMasker() *redact.Masker {
	if mask := s.wanted.MaskResults; mask != nil && !*mask {
		return nil
	}
	return s.launch.given.masker.Load()
}
