package registry

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/mod/semver"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/redact"
)

// Newer reports whether latest should replace current. Of versions that have no
// order, the one that the registry calls the latest wins.
func Newer(latest, current string) bool {
	a, b := "v"+strings.TrimPrefix(latest, "v"), "v"+strings.TrimPrefix(current, "v")
	if semver.IsValid(a) && semver.IsValid(b) {
		return semver.Compare(a, b) > 0
	}
	return latest != current
}

// An Upgrade takes an entry from the version that it was made from to another.
type Upgrade struct {
	mine, old config.Entry
	next      Option
	values    map[string]string // earlier answers that still apply
}

// NewUpgrade takes nil for an old version that has left the registry.
func NewUpgrade(mine config.Entry, old, next *Listing) (_ *Upgrade, err error) {
	// Without the old listing nothing shows what the user changed. Their variables stay.
	u := &Upgrade{
		mine:   mine,
		old:    config.Entry{Command: mine.Command, Args: mine.Args, URL: mine.URL},
		values: map[string]string{},
	}
	if u.next, err = next.Option(mine.Registry.Kind); err != nil {
		return nil, err
	}
	for _, in := range u.next.Inputs {
		if value := mine.Registry.Values[in.Name]; value != "" && in.Check(value) == nil {
			u.values[in.Name] = value
		}
	}
	if old == nil {
		return u, nil
	}
	option, err := old.Option(mine.Registry.Kind)
	if err == nil {
		u.old, err = option.build(&builder{values: mine.Registry.Values})
	}
	return u, err
}

// Inputs lists what the new version requires and has no answer to.
func (u *Upgrade) Inputs() []Input {
	return slices.DeleteFunc(slices.Clone(u.next.Inputs), func(in Input) bool {
		return in.Check(u.values[in.Name]) == nil
	})
}

// Entry is [Option.Entry] with the user's earlier answers and edits kept.
func (u *Upgrade) Entry(server string, answers map[string]string, store config.KeyStore) (config.Entry, error) {
	values := maps.Clone(u.values)
	maps.Copy(values, answers)
	next, err := u.next.Entry(server, values, store)
	if err != nil {
		return next, err
	}
	return merge(u.mine, u.old, next)
}

// merge applies to mine what the publisher changed from old to next, and keeps
// what the user changed.
func merge(mine, old, next config.Entry) (config.Entry, error) {
	if mine.Command == old.Command {
		mine.Command = next.Command
	}
	if mine.URL == old.URL {
		mine.URL = next.URL
	}
	mine.Env = mergeTable(mine.Env, old.Env, next.Env)
	mine.Headers = mergeTable(mine.Headers, old.Headers, next.Headers)
	mine.Registry = next.Registry
	if slices.Equal(mine.Args, old.Args) {
		mine.Args = next.Args
		return mine, nil
	}
	// Into arguments that the user has edited, only single words can be carried.
	conflict := errors.New(
		"both you and its publisher changed its arguments: edit them by hand, or remove it and add it again")
	if len(old.Args) != len(next.Args) {
		return mine, conflict
	}
	mine.Args = slices.Clone(mine.Args)
	for i, word := range old.Args {
		if at := slices.Index(mine.Args, word); word != next.Args[i] && at < 0 {
			return mine, conflict
		} else if word != next.Args[i] {
			mine.Args[at] = next.Args[i]
		}
	}
	return mine, nil
}

func mergeTable(mine, old, next map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, mine)
	maps.DeleteFunc(merged, func(name, value string) bool { return old[name] == value })
	for name, value := range next {
		_, had := old[name]
		if _, has := mine[name]; !had && !has || had && mine[name] == old[name] {
			merged[name] = value
		}
	}
	return merged
}

// Diff shows how the launch would change, with keys masked.
func (u *Upgrade) Diff() (string, error) {
	after, err := u.next.build(&builder{values: u.values, preview: true})
	if err == nil {
		after, err = merge(u.mine, u.old, after)
	}
	if err != nil {
		return "", err
	}
	lines := func(e config.Entry) string {
		return strings.Join(append([]string{e.Masked().Target()}, detailsOf(e)...), "\n") + "\n"
	}
	unified, _ := udiff.ToUnified("", "", lines(u.mine), udiff.Lines(lines(u.mine), lines(after)), 0)
	var changed strings.Builder
	for line := range strings.Lines(unified) {
		if !strings.HasPrefix(line, "---") && !strings.HasPrefix(line, "+++") && !strings.HasPrefix(line, "@@") {
			changed.WriteString(line[:1] + " " + line[1:])
		}
	}
	return redact.MaskKeys(strings.TrimSuffix(changed.String(), "\n")), nil
}
