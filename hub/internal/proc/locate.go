package proc

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// locate returns the absolute path of the program to run. It extends the PATH
// in env when the program, or its interpreter, is found only elsewhere.
func locate(ctx context.Context, spec Spec, env environment) (string, error) {
	var path string
	var err error
	if filepath.Base(spec.Command) != spec.Command {
		path, err = atPath(spec.Command, spec.Dir)
	} else if path, err = onAnyPath(ctx, spec.Command, env); path == "" && err == nil {
		err = notFound(spec.Command)
	}
	if err != nil {
		return "", err
	}
	return path, Program{Path: path, Env: env}.FindInterpreter(ctx)
}

// FindInterpreter extends the program's PATH if it is a script whose interpreter is only elsewhere.
// The usual fix for "npx not found" is its full path, and then npx cannot find node.
func (p Program) FindInterpreter(ctx context.Context) error {
	name := envInterpreter(p.Path)
	if name == "" || OnPath(name, p.Env["PATH"]) != "" {
		return nil
	}
	if dir := filepath.Dir(p.Path); OnPath(name, dir) != "" {
		environment(p.Env).extendPath(dir)
		return nil
	}
	_, err := onAnyPath(ctx, name, p.Env)
	return err
}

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

// onAnyPath tries the child's PATH and then the login shell's: an editor
// started from a desktop icon has not seen what nvm, uv or Homebrew add.
func onAnyPath(ctx context.Context, name string, env environment) (string, error) {
	if path := OnPath(name, env["PATH"]); path != "" {
		return path, nil
	}
	login, err := loginPath(ctx)
	path := OnPath(name, login)
	if path != "" {
		env.extendPath(login)
	}
	return path, err
}

// OnPath returns the program of that name in a list of folders, or "". It skips
// relative folders, which would let a workspace supply the program.
func OnPath(name, pathList string) string {
	for _, dir := range filepath.SplitList(pathList) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

// extendPath puts dirs first, so that a program finds the tools it was installed with.
func (env environment) extendPath(dirs string) {
	separator := string(os.PathListSeparator)
	env["PATH"] = strings.TrimSuffix(dirs+separator+env["PATH"], separator)
}

var envShebang = regexp.MustCompile(`^#! ?/usr/bin/env +(?:-S +)?(\w[\w.-]*)\s`)

// envInterpreter returns the program that a script has env find on PATH, or "".
func envInterpreter(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	head := make([]byte, 128)
	n, _ := f.Read(head)
	if match := envShebang.FindSubmatch(head[:n]); match != nil {
		return string(match[1])
	}
	return ""
}
