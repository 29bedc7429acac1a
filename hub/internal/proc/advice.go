package proc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// providers names what to install for the commands that servers mostly use.
var providers = map[string]string{
	"node": "Node.js", "npm": "Node.js", "npx": "Node.js",
	"uv": "uv", "uvx": "uv",
	"python": "Python", "python3": "Python",
	"bun": "Bun", "bunx": "Bun",
	"deno": "Deno", "docker": "Docker", "dotnet": ".NET", "java": "Java",
}

const (
	splitAdvice  = `put only the program in "command" and each argument in "args"`
	scriptAdvice = `put its interpreter in "command" and the file in "args"`
)

func checkDir(dir string) error {
	if dir == "" {
		return nil
	}
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf(`the working folder %s does not exist: create it or correct "cwd"`, dir)
	case err != nil:
		return fmt.Errorf(`the working folder cannot be used (%w): correct "cwd"`, err)
	case !info.IsDir():
		return fmt.Errorf(`the working folder %s is a file: set "cwd" to a folder`, dir)
	}
	return nil
}

func notFound(command string) error {
	if strings.Contains(command, " ") {
		return fmt.Errorf("command %q not found: %s", command, splitAdvice)
	}
	where := "PATH or the login shell's PATH"
	if onWindows {
		where = "PATH"
	}
	provider := cmp.Or(providers[command], "it")
	return fmt.Errorf(`command %q not found on %s: install %s, or set "command" to its full path`,
		command, where, provider)
}

func notRunnable(command, path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("command %s cannot be read: check the permissions of its folders", path)
	case err != nil && strings.Contains(command, " "):
		return fmt.Errorf(`command %s not found: correct the path or, if it holds arguments, %s`, path, splitAdvice)
	case err != nil:
		return fmt.Errorf(`command %s not found: correct "command", or build the server first`, path)
	case info.IsDir():
		return fmt.Errorf(`command %s is a folder: set "command" to the program itself`, path)
	}
	return fmt.Errorf("command %s is not executable: make it so (chmod +x), or %s", path, scriptAdvice)
}

// explainStart is for a file that exists and is executable, yet did not start.
func explainStart(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = errors.New("the interpreter that it names is missing; check its #! line, also for Windows line ends")
	case errors.Is(err, syscall.ENOEXEC):
		err = errors.New("it is not a program for this system; if it is a script, " + scriptAdvice)
	case errors.Is(err, syscall.E2BIG):
		err = errors.New(`"args" and "env" are too long for this system; pass large values in a file`)
	}
	return fmt.Errorf("cannot start %s: %w", path, err)
}
