//go:build unix

package workspace

import "path/filepath"

func finalPath(folder string) (string, error) { return filepath.EvalSymlinks(folder) }
