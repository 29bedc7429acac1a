package supervisor

import (
	"slices"
	"sync"
	"sync/atomic"

	"roo-mcp-sidecar/hub/internal/redact"
)

// keptTokens covers the requests that are still open when a token is renewed.
const keptTokens = 4

// givenKeys are the keys and tokens that one launch has given its server.
type givenKeys struct {
	masker atomic.Pointer[redact.Masker] // nil while there are none

	mu           sync.Mutex
	keys, tokens []string
}

func (g *givenKeys) addKeys(keys []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.keys = slices.Compact(slices.Sorted(slices.Values(append(g.keys, keys...))))
	if len(g.keys) > 0 {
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

// ResultMasker is nil if there is nothing to mask, or the user wants results as they are.
func (v *Server) ResultMasker() *redact.Masker {
	if mask := v.Entry.MaskResults; mask != nil && !*mask {
		return nil
	}
	return v.launch.given.masker.Load()
}

// MaskGivenKeys hides the keys and tokens that any server was given.
func (s *Snapshot) MaskGivenKeys(text string) string {
	for _, v := range s.Servers {
		if v.MayRun() {
			text = v.launch.given.masker.Load().Mask(text)
		}
	}
	return text
}
