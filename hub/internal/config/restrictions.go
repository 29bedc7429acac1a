package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/rules"
)

const (
	rulesKey          = "rules"
	allowedServersKey = "allowedServers"
)

// restrictingFields are all that an entry without a command or URL may have.
var restrictingFields = []string{rulesKey, "disabledTools", "enabledTools", "disabled"}

func isComment(key string) bool { return slices.Contains(remarks, key) || strings.HasPrefix(key, "_") }

func onlyRestricts(entry hujson.Value) bool {
	fields := slices.DeleteFunc(slices.Clone(jsonc.Members(entry)), func(m hujson.ObjectMember) bool {
		return isComment(jsonc.Text(m.Name))
	})
	isOther := func(m hujson.ObjectMember) bool { return !slices.Contains(restrictingFields, jsonc.Text(m.Name)) }
	return len(fields) > 0 && !slices.ContainsFunc(fields, isOther)
}

// isGuarded reports whether an entry has a restriction, or was meant to.
func isGuarded(entry hujson.Value) bool {
	return slices.ContainsFunc(jsonc.Members(entry), func(m hujson.ObjectMember) bool {
		name := jsonc.Text(m.Name)
		isEmpty := jsonc.Kind(m.Value) == '[' && len(jsonc.Elements(m.Value)) == 0
		return meantGuard(name) != "" || name == "enabledTools" || name == "disabledTools" && !isEmpty
	})
}

// readPolicy reads a top-level member that holds no servers. A restriction that
// cannot be read is an error in the whole file, since it may be about any server.
func (f *File) readPolicy(r *reader, root hujson.Value, member hujson.ObjectMember) error {
	key, own := jsonc.Text(member.Name), reader{lineEnds: r.lineEnds}
	meant := likely(key, []string{rulesKey, allowedServersKey})
	switch {
	case meant == "" || !strings.EqualFold(key[:1], meant[:1]): // "files" is no misspelling of "rules"
		if !isComment(key) && key != "$schema" {
			r.warn(member.Name, "unknown key %.60q is ignored", key)
		}
	case key != meant:
		return fmt.Errorf("%.60q would be ignored, and restrict nothing: write %q", key, meant)
	case jsonc.Member(root, key).Name.StartOffset != member.Name.StartOffset:
		return fmt.Errorf("%q is given twice, and the first would restrict nothing: join them", key)
	case jsonc.Kind(member.Value) == 'n':
	case key == rulesKey:
		f.Rules = append(f.Rules, own.placedRules(own.rules(member.Value), member.Value, "")...)
	default:
		f.AllowedServers = append([]string{}, own.list(key, member.Value)...)
	}
	if own.problem != "" {
		return fmt.Errorf("%s", strings.TrimSuffix(own.problem, "."))
	}
	return nil
}

// placedRules parses the compact text of a list of rules, and gives each its line.
func (r *reader) placedRules(text []byte, list hujson.Value, entry string) []rules.Rule {
	all, _ := rules.Parse(text) // reader.rules has reported any error
	for i := range all {
		all[i].Entry, all[i].Line = entry, r.line(jsonc.Elements(list)[i])
		if entry != "" && all[i].Server != "" {
			r.refuse(`Rule %d has a "server", which belongs only in the "rules" at the top of the file.`, i+1)
		}
	}
	return all
}
