package npx

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

const maxJSON = 16 << 20

// A manifest is a package.json. That of a missing package is empty.
type manifest struct {
	Name, Version string
	Bin           any // a path, or paths by name
}

func readManifest(folder string) (m manifest) {
	readJSON(filepath.Join(folder, "package.json"), &m)
	return m
}

// readJSON leaves into as it is if there is nothing to read. A sandboxed server
// may have put anything in the file's place.
func readJSON(file string, into any) {
	if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Size() < maxJSON {
		content, _ := os.ReadFile(file)
		_ = json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), into)
	}
}

func (m manifest) bins() map[string]string {
	bins := map[string]string{}
	switch bin := m.Bin.(type) {
	case string:
		bins[path.Base(m.Name)] = bin
	case map[string]any:
		for name, target := range bin {
			if target, ok := target.(string); ok {
				bins[path.Base(name)] = path.Clean(target)
			}
		}
	}
	return bins
}

// program returns the name that npx would run, or "" if it could not tell.
func (r request) program(m manifest) string {
	bins := m.bins()
	switch own := path.Base(m.Name); {
	case r.bin != "":
		return r.bin
	case bins[own] != "":
		return own
	case len(slices.Compact(slices.Sorted(maps.Values(bins)))) == 1:
		return slices.Min(slices.Collect(maps.Keys(bins)))
	}
	return ""
}
