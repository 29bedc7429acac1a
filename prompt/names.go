package prompt

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"roo-mcp-sidecar/prompt/internal/search"
)

const (
	maxNativeName = 64
	// minServerPart is how much of a server's name a cut name always keeps.
	minServerPart = 20
	hashLength    = 6
)

// ToolID is a tool by the names that the config and the server give it.
type ToolID = search.ToolID

// Names is the table of native names, mcp--server--tool, for a set of tools.
// It is safe for concurrent use.
type Names struct {
	hyphenated, underscored map[ToolID]string
	exact                   map[string]ToolID
	fuzzy                   func() map[string][]ToolID
}

// NewNames gives each tool its own name, whatever the order of ids.
func NewNames(ids []ToolID) *Names {
	ids = sortedIDs(ids)
	n := &Names{
		hyphenated:  assignNames(ids, maxNativeName, plainName, hashedName),
		underscored: assignNames(ids, maxNativeName, plainUnderscored, hashedUnderscored),
		exact:       make(map[string]ToolID, 2*len(ids)),
	}
	for _, id := range ids {
		n.exact[n.hyphenated[id]], n.exact[n.underscored[id]] = id, id
	}
	n.fuzzy = sync.OnceValue(func() map[string][]ToolID { return n.spellings(ids) })
	return n
}

// Name returns a tool's name, or "" if it is not in the table. With the
// separator "__" the name has no hyphen at all.
func (n *Names) Name(id ToolID, separator string) string {
	if separator == "__" {
		return n.underscored[id]
	}
	return n.hyphenated[id]
}

// Resolve returns the tool that has this name or, failing that, every tool that
// it could be a misspelling of. The caller must not change the result.
func (n *Names) Resolve(name string) []ToolID {
	if id, ok := n.exact[name]; ok {
		return []ToolID{id}
	}
	return n.fuzzy()[withoutHyphens(name)]
}

// spellings indexes the tools by what a model may write for them: our names,
// Roo's, and one made from the unchanged names of server and tool.
func (n *Names) spellings(ids []ToolID) map[string][]ToolID {
	index := make(map[string][]ToolID, len(ids))
	for _, id := range ids {
		plain := plainName(id)
		cutByRoo, unchanged := prefixOf(plain, maxNativeName), nativeName(id.Server, id.Tool)
		for _, name := range []string{n.hyphenated[id], n.underscored[id], plain, cutByRoo, unchanged} {
			key := withoutHyphens(name)
			if known := index[key]; len(known) == 0 || known[len(known)-1] != id {
				index[key] = append(known, id)
			}
		}
	}
	return index
}

func sortedIDs(ids []ToolID) []ToolID {
	ids = slices.Clone(ids)
	slices.SortFunc(ids, func(a, b ToolID) int {
		return cmp.Or(strings.Compare(a.Server, b.Server), strings.Compare(a.Tool, b.Tool))
	})
	return slices.Compact(ids)
}

// assignNames uses the plain name where that fits and is unique. Tools that would
// share one all get a hash, so that a name never passes from one to another.
func assignNames(
	sorted []ToolID,
	maxLength int,
	plain func(ToolID) string,
	hashed func(id ToolID, hash string) string,
) map[ToolID]string {
	names := make(map[ToolID]string, len(sorted))
	claims := make(map[string]int, len(sorted))
	for _, id := range sorted {
		name := plain(id)
		names[id] = name
		claims[name]++
	}
	for _, id := range sorted {
		name := names[id]
		if len(name) <= maxLength && claims[name] == 1 {
			continue
		}
		for attempt := 0; claims[name] > 0; attempt++ {
			sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", id.Server, id.Tool, attempt))
			name = hashed(id, hex.EncodeToString(sum[:hashLength/2]))
		}
		names[id], claims[name] = name, 1
	}
	return names
}

func nativeName(server, tool string) string { return "mcp--" + server + "--" + tool }

func plainName(id ToolID) string { return nativeName(sanitize(id.Server), sanitize(id.Tool)) }

// hashedName cuts the server's name before the tool's, which tells a model more.
func hashedName(id ToolID, hash string) string {
	const room = maxNativeName - len("mcp----_") - hashLength
	tool := sanitize(id.Tool)
	server := prefixOf(sanitize(id.Server), max(minServerPart, room-len(tool)))
	return nativeName(server, prefixOf(tool, room-len(server))+"_"+hash)
}

func plainUnderscored(id ToolID) string { return withoutHyphens(plainName(id)) }

func hashedUnderscored(id ToolID, hash string) string { return withoutHyphens(hashedName(id, hash)) }

func withoutHyphens(name string) string { return strings.ReplaceAll(name, "-", "_") }

func prefixOf(ascii string, n int) string { return ascii[:min(len(ascii), n)] }

func isNameCharacter(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
}

// sanitize follows Roo, whose idea of white space is JavaScript's.
func sanitize(name string) string {
	if name == "" {
		return "_"
	}
	kept := make([]byte, 0, len(name))
	afterSpace := false
	for _, r := range name {
		space := unicode.IsSpace(r) && r != '\u0085' || r == '\ufeff'
		repeatedHyphen := r == '-' && len(kept) > 0 && kept[len(kept)-1] == '-'
		if space && !afterSpace {
			kept = append(kept, '_')
		} else if isNameCharacter(r) && !repeatedHyphen {
			kept = append(kept, byte(r))
		}
		afterSpace = space
	}
	switch {
	case len(kept) == 0:
		return "_unnamed"
	case kept[0] == '-' || '0' <= kept[0] && kept[0] <= '9':
		return "_" + string(kept)
	}
	return string(kept)
}

// IsNative reports whether a name is in the space kept for servers' tools.
func IsNative(name string) bool {
	return strings.HasPrefix(name, "mcp-") || strings.HasPrefix(name, "mcp_")
}

// MayBelongTo reports whether a native name could be that of a tool of a server
// whose tools are not known yet.
func MayBelongTo(name, server string) bool {
	if _, ok := cutServer(name, server); ok {
		return true
	}
	// Only in a name of full length can the server's part have been cut.
	part := sanitize(server)
	return len(name) == maxNativeName && len(part) > minServerPart &&
		strings.HasPrefix(withoutHyphens(name), withoutHyphens("mcp--"+part[:minServerPart]))
}

// SplitNative returns the tool's part of a name that may belong to server.
func SplitNative(name, server string) string {
	if tool, ok := cutServer(name, server); ok {
		return tool
	}
	return guessID(name).Tool
}

func cutServer(name, server string) (tool string, ok bool) {
	for _, spelling := range []string{sanitize(server), server} {
		if prefix := withoutHyphens(nativeName(spelling, "")); strings.HasPrefix(withoutHyphens(name), prefix) {
			return name[len(prefix):], true
		}
	}
	return "", false
}

// guessID splits a name at its first separator, for messages about names that
// are in no table.
func guessID(name string) ToolID {
	for _, separator := range []string{"--", "__"} {
		if rest, ok := strings.CutPrefix(name, "mcp"+separator); ok {
			server, tool, _ := strings.Cut(rest, separator)
			return ToolID{Server: server, Tool: tool}
		}
	}
	return ToolID{Tool: name}
}

// MatchName returns written if it is one of names, and otherwise those that it
// could stand for: as they appear in a native name, or with - and _ confused.
func MatchName(written string, names []string) []string {
	if slices.Contains(names, written) {
		return []string{written}
	}
	var matches []string
	written = withoutHyphens(written)
	for _, name := range names {
		if written == withoutHyphens(name) || written == withoutHyphens(sanitize(name)) {
			matches = append(matches, name)
		}
	}
	return matches
}
