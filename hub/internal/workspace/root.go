package workspace

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/store"
)

// ProjectFile is the config file of a workspace folder.
func ProjectFile(folder string) string { return filepath.Join(folder, ".roo", "mcp.json") }

// LocalFile is the user's private config file for a workspace folder. All
// worktrees of a repository share it.
func LocalFile(state *store.Dir, folder string) string {
	return state.Path("projects", digest.Of(projectKey(folder))+".json")
}

// LocalFiles lists the [LocalFile] of every project that has one.
func LocalFiles(state *store.Dir) (paths []string) {
	names, _ := fs.Glob(os.DirFS(state.Path("projects")), "*.json") // the pattern is valid
	for _, name := range names {
		paths = append(paths, state.Path("projects", name))
	}
	return paths
}

// FindRoot returns the workspace of a command that runs in an absolute folder:
// the nearest folder upward with a project file or local entries, or else that folder.
func FindRoot(state *store.Dir, start string) string {
	for _, folder := range slices.Insert(parents(start), 0, start) {
		local := config.Load(LocalFile(state, folder))
		if exists(ProjectFile(folder)) || len(local.Servers)+len(local.Rules) > 0 || local.Problem != nil {
			return folder
		}
	}
	return start
}

// parents lists the folders above one, nearest first. It stops at the
// repository's root and below the home folder.
func parents(folder string) (above []string) {
	folder = realFolder(folder)
	for !isRepository(folder) && !IsHomeOrRoot(folder) && !IsHomeOrRoot(filepath.Dir(folder)) {
		folder = filepath.Dir(folder)
		above = append(above, folder)
	}
	return above
}

// IsHomeOrRoot reports whether an absolute folder is the user's home or the top of a disk.
func IsHomeOrRoot(folder string) bool {
	home, err := os.UserHomeDir()
	folder = realFolder(folder)
	return folder == filepath.Dir(folder) || err == nil && folder == realFolder(home)
}

func isRepository(folder string) bool { return config.HasContent(filepath.Join(folder, ".git")) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// realFolder is the one name of a folder, whatever link or letter case led to it.
func realFolder(folder string) string {
	if real, err := finalPath(folder); err == nil {
		return real
	}
	return folder
}

// projectKey is the same for a folder in every worktree of its repository.
func projectKey(folder string) string {
	folder = realFolder(folder)
	for top := folder; top != filepath.Dir(top); top = filepath.Dir(top) {
		if isRepository(top) {
			return filepath.Join(cmp.Or(mainWorktree(top), top), folder[len(top):])
		}
	}
	return folder
}

// mainWorktree is empty unless top is a linked worktree. Any download can claim
// to be one, so the repository must point back at it.
func mainWorktree(top string) string {
	own := readGitLink(filepath.Join(top, ".git"), "gitdir:") // REPOSITORY/worktrees/NAME
	if filepath.Base(filepath.Dir(own)) != "worktrees" {
		return ""
	}
	if readGitLink(filepath.Join(own, "gitdir"), "") != filepath.Join(top, ".git") {
		return ""
	}
	repository := filepath.Dir(filepath.Dir(own))
	if filepath.Base(repository) == ".git" {
		return filepath.Dir(repository)
	}
	return repository // a bare one
}

// readGitLink returns the real path that one of git's small files names, or nothing.
func readGitLink(file, prefix string) string {
	const longestPath = 32 << 10
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > longestPath {
		return ""
	}
	content, _ := os.ReadFile(file)
	path := filepath.FromSlash(strings.TrimSpace(strings.TrimPrefix(string(content), prefix)))
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	// Looking at another network share would send the user's credentials to its host.
	if volume := filepath.VolumeName(path); len(volume) > len("C:") && volume != filepath.VolumeName(file) {
		return ""
	}
	return realFolder(path)
}
