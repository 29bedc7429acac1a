package config

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// within makes a path start from folder, unless it is absolute or empty.
func within(folder, path string) string {
	switch {
	case path == "":
		return ""
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(folder, path)
}

// InWorkspace reports whether a path, as it is written, starts from the workspace folder.
func InWorkspace(path string) bool {
	return strings.HasPrefix(path, "${workspaceFolder}") ||
		path != "" && !filepath.IsAbs(path) && !startsAtHome(path) && !strings.HasPrefix(path, "${")
}

// UserPath makes absolute a path as a person types or pastes it. A relative one starts from folder.
func UserPath(path, folder string) string {
	path = strings.Trim(strings.TrimSpace(path), `"`)
	if home, err := os.UserHomeDir(); err == nil && startsAtHome(path) {
		path = home + path[1:]
	}
	if absolute, err := filepath.Abs(within(folder, path)); err == nil {
		return absolute
	}
	return path
}

func startsAtHome(value string) bool {
	return value == "~" || len(value) > 1 && value[0] == '~' && os.IsPathSeparator(value[1])
}

// HoldsHome reports whether folder is the user's home folder or above it. Such
// a workspace is too wide to earn a server anything.
func HoldsHome(folder string) bool {
	home, homeErr := os.UserHomeDir()
	info, err := os.Stat(folder)
	if homeErr != nil || err != nil {
		return homeErr != nil
	}
	real, _ := filepath.EvalSymlinks(home)
	for _, path := range []string{home, real} {
		for last := ""; path != last; last, path = path, filepath.Dir(path) {
			if above, err := os.Stat(path); err == nil && filepath.IsAbs(path) && os.SameFile(info, above) {
				return true
			}
		}
	}
	return false
}

// HasContent reports whether path exists and is more than an empty folder, which may be a sandbox's placeholder.
func HasContent(path string) bool {
	folder, err := os.Open(path + string(filepath.Separator) + ".")
	if err != nil {
		_, err = os.Lstat(path)
		return err == nil
	}
	defer folder.Close()
	_, err = folder.Readdirnames(1)
	return !errors.Is(err, io.EOF)
}
