package proc

import (
	"bufio"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
)

// Find settles which program a launch runs, and in which environment. It extends
// the PATH when the program, or its interpreter, is found only elsewhere.
func Find(ctx context.Context, l config.Launch) (Program, error) {
	err := cmp.Or(ctx.Err(), checkDir(l.Cwd))
	if err != nil {
		return Program{}, err
	}
	env := childEnvironment(cmp.Or(l.Inherited, Inherited()).Passed, l.Env, onWindows)
	p := Program{Args: l.Args, Env: env, Dir: l.Cwd}
	if isBareName(l.Command) {
		p.Path, err = p.search(ctx, l.Command)
	} else {
		p.Path, err = atPath(l.Command, l.Cwd)
	}
	switch {
	case err != nil:
		return Program{}, err
	case p.Path == "":
		return Program{}, notFound(l.Command)
	}
	return p, p.FindInterpreter(ctx)
}

// Locate returns the executable of a launch, as found on its caller's PATH.
func Locate(ctx context.Context, l config.Launch) (string, error) {
	program, err := Find(ctx, l)
	return program.Path, err
}

func isBareName(command string) bool { return filepath.Base(command) == command }

func atPath(command, dir string) (string, error) {
	path := command
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	found, err := exec.LookPath(path)
	if err != nil {
		return "", notRunnable(command, path)
	}
	return found, nil
}

// search tries the program's PATH and then the login shell's: an editor
// started from a desktop icon has not seen what nvm, uv or Homebrew add.
func (p Program) search(ctx context.Context, name string) (string, error) {
	if path := OnPath(name, p.Env["PATH"]); path != "" {
		return path, nil
	}
	login, err := loginPath(ctx)
	path := InFolders(name, login...)
	if path != "" {
		p.PrependPath(login...) // so that it finds the tools that it was installed with
	}
	return path, err
}

// OnPath is [InFolders] for the value of a PATH variable.
func OnPath(name, pathList string) string { return InFolders(name, filepath.SplitList(pathList)...) }

// InFolders returns the first program of that name, or "". It skips relative
// folders, which would let a workspace supply the program.
func InFolders(name string, dirs ...string) string {
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

// PrependPath puts folders first on the program's PATH.
func (p Program) PrependPath(dirs ...string) {
	p.Env["PATH"] = strings.Join(slices.Concat(dirs, filepath.SplitList(p.Env["PATH"])), string(os.PathListSeparator))
}

// FindInterpreter extends the program's PATH if it is a script whose interpreter is only elsewhere.
// The usual fix for "npx not found" is its full path, and then npx cannot find node.
func (p Program) FindInterpreter(ctx context.Context) error {
	name := interpreterName(p.Path)
	if !isBareName(name) || OnPath(name, p.Env["PATH"]) != "" {
		return nil
	}
	if dir := filepath.Dir(p.Path); InFolders(name, dir) != "" {
		p.PrependPath(dir)
		return nil
	}
	_, err := p.search(ctx, name)
	return err
}

// Interpreter returns the path of what runs the program if that is a script, and otherwise "".
func (p Program) Interpreter() string {
	name := interpreterName(p.Path)
	if isBareName(name) {
		return OnPath(name, p.Env["PATH"])
	}
	return name
}

// interpreterName returns the path in a script's #! line, or the name that it has env look up, or "".
func interpreterName(script string) string {
	if info, err := os.Stat(script); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadSlice('\n')
	command, isScript := strings.CutPrefix(string(line), "#!")
	words := strings.Fields(command)
	if !isScript || len(words) == 0 {
		return ""
	}
	if filepath.Base(words[0]) == "env" {
		for _, word := range words[1:] {
			if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
				return word
			}
		}
	}
	return words[0]
}
