//go:build linux || darwin

package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// realPath resolves the links in as much of path as exists.
func realPath(path string) string {
	real, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); err != nil && parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return cmp.Or(real, path)
}

// linkAndTarget returns where a path itself is and where it leads, which differ if it is a link.
func linkAndTarget(path string) []string {
	return []string{filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path)), realPath(path)}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// under includes folder itself.
func under(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

func underAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return under(path, folder) })
}

func sorted(paths []string) []string { return slices.Compact(slices.Sorted(slices.Values(paths))) }

func outermost(paths []string) (kept []string) {
	for _, path := range sorted(paths) {
		if !underAny(path, kept) {
			kept = append(kept, path)
		}
	}
	return kept
}
