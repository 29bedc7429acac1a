//go:build unix

package workspace

import (
	"path/filepath"
	"runtime"
)

func finalPath(folder string) (string, error) { return filepath.EvalSymlinks(folder) }

func systemConfigFolder() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support"
	}
	return "/etc"
}
