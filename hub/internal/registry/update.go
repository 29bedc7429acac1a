package registry

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/mod/semver"

	"roo-mcp-sidecar/hub/internal/config"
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

// Merge applies to mine what the publisher changed from old to next, and keeps
// what the user changed.
func Merge(mine, old, next config.Entry) (config.Entry, error) {
	if mine.Command == old.Command {
		mine.Command = next.Command
	}
	if mine.URL == old.URL {
		mine.URL = next.URL
	}
	mine.Env, mine.Headers = mergeTable(mine.Env, old.Env, next.Env), mergeTable(mine.Headers, old.Headers, next.Headers)
	mine.Registry = next.Registry
	if slices.Equal(mine.Args, old.Args) {
		mine.Args = next.Args
		return mine, nil
	}
	// Into arguments that the user has edited, only single words can be carried.
	conflict := errors.New("both you and its publisher changed its arguments: edit them by hand, or remove it and add it again")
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

// Diff shows how two launches differ. Only what stays the same can be the user's
// own key, and that is masked or left out.
func Diff(before, after config.Entry) string {
	lines := func(e config.Entry) string {
		return strings.Join(append([]string{e.Masked().Target()}, detailsOf(e)...), "\n") + "\n"
	}
	unified, _ := udiff.ToUnified("", "", lines(before), udiff.Lines(lines(before), lines(after)), 0)
	var changed strings.Builder
	for line := range strings.Lines(unified) {
		if !strings.HasPrefix(line, "---") && !strings.HasPrefix(line, "+++") && !strings.HasPrefix(line, "@@") {
			changed.WriteString(line[:1] + " " + line[1:])
		}
	}
	return strings.TrimSuffix(changed.String(), "\n")
}
