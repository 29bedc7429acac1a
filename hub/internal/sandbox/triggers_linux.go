package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
)

// How far projects within a writable folder are looked for.
const (
	searchDepth   = 3
	searchFolders = 500
)

// protectTriggers adds to the read-only paths what makes other programs run code.
func (c *session) protectTriggers() error {
	projects := slices.DeleteFunc(slices.Clone(c.writable), func(path string) bool { return !isFolder(path) })
	if underAny(c.dir, c.writable) && !underAny(c.dir, c.hidden) && !isTrigger(c.dir) {
		projects = append(projects, c.dir)
	}
	for _, project := range sorted(projects) {
		// No program opens a plain folder within the workspace as a project.
		if project == c.dir || !under(project, c.dir) || under(c.home, c.dir) ||
			exists(filepath.Join(project, ".git")) {
			c.addPlaceholders(project)
		}
		for _, path := range triggersIn(project) {
			if isLink(path) {
				return fmt.Errorf(
					`%s is a link, which cannot be protected: replace it with what it leads to, or set "sandbox.write" to folders within`,
					path,
				)
			}
			c.anchors = append(c.anchors, path)
		}
		if git := filepath.Join(project, ".git"); isRepository(git) && !exists(filepath.Join(git, "commondir")) {
			c.forbidden = append(c.forbidden, filepath.Join(git, "commondir"))
		}
	}
	c.readOnly = outermost(
		slices.DeleteFunc(slices.Concat(c.anchors, nestedTriggers(outermost(projects))), func(path string) bool {
			return !exists(path) || !underAny(path, c.writable) || underAny(path, c.hidden)
		}),
	)
	return nil
}

func isRepository(git string) bool { return !isLink(git) && exists(filepath.Join(git, "HEAD")) }

// triggersIn lists a project's triggers, whether they exist or not.
func triggersIn(project string) (paths []string) {
	for _, name := range config.TriggerFolders {
		paths = append(paths, filepath.Join(project, name))
	}
	for name := range config.TriggerFiles {
		paths = append(paths, filepath.Join(project, name))
	}
	git := filepath.Join(project, ".git")
	if !isRepository(git) {
		return append(paths, git)
	}
	for _, name := range gitTriggers {
		paths = append(paths, filepath.Join(git, name))
	}
	return paths
}

func nestedTriggers(level []string) (paths []string) {
	budget := searchFolders
	for range searchDepth + 1 {
		var next []string
		for _, folder := range level[:min(len(level), budget)] {
			entries, _ := os.ReadDir(folder)
			isProject := false
			for _, entry := range entries {
				isProject = isProject || isTrigger(entry.Name())
				if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules" {
					next = append(next, filepath.Join(folder, entry.Name()))
				}
			}
			if isProject {
				for _, path := range triggersIn(folder) {
					paths = append(paths, realPath(path))
				}
			}
		}
		budget, level = max(0, budget-len(level)), next
	}
	return paths
}
