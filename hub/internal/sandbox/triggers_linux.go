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
func (s *session) protectTriggers() error {
	projects := slices.DeleteFunc(slices.Clone(s.writable), func(path string) bool { return !isFolder(path) })
	if underAny(s.dir, s.writable) && !underAny(s.dir, s.hidden) && !isTrigger(s.dir) {
		projects = append(projects, s.dir)
	}
	for _, project := range sorted(projects) {
		// No program opens a plain folder within the workspace as a project.
		plain := project != s.dir && under(project, s.dir) && !under(s.home, s.dir)
		git := filepath.Join(project, ".git")
		if !plain || exists(git) {
			s.addPlaceholders(project)
		}
		for _, path := range triggersIn(project) {
			if isLink(path) {
				return fmt.Errorf(`%s is a link, which cannot be protected: replace it with what it leads to, `+
					`or set "sandbox.write" to folders within`, path)
			}
			s.anchors = append(s.anchors, path)
		}
		if isRepository(git) && !exists(filepath.Join(git, "commondir")) {
			s.forbidden = append(s.forbidden, filepath.Join(git, "commondir"))
		}
	}
	triggers := slices.Concat(s.anchors, nestedTriggers(outermost(projects)))
	s.readOnly = outermost(slices.DeleteFunc(triggers, func(path string) bool {
		return !exists(path) || !underAny(path, s.writable) || underAny(path, s.hidden)
	}))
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
