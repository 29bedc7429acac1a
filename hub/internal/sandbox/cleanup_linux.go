package sandbox

import (
	"os"
	"os/exec"
	"syscall"
)

const cleanupFlag = "--after-sandbox"

// The arguments are the scratch folder and the projects. The projects' locks are the descriptors from 3 on.
func init() {
	if len(os.Args) < 3 || os.Args[1] != cleanupFlag {
		return
	}
	_ = os.RemoveAll(os.Args[2])
	for i, project := range os.Args[3:] {
		removePlaceholders(os.NewFile(uintptr(3+i), project))
	}
	os.Exit(0)
}

// cleanUpAfterKill starts a shell that tidies up if this program is killed. It waits
// until both we and the sandbox have closed the file that is returned.
func (s *session) cleanUpAfterKill() (*os.File, error) {
	input, alive, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	s.atEnd.add(func() { alive.Close() })
	shell := exec.Command("/bin/sh", "-c", `read -r _; exec "$0" "$@"`, s.self, cleanupFlag, s.scratch)
	for _, project := range s.projects {
		shell.Args, shell.ExtraFiles = append(shell.Args, project.Name()), append(shell.ExtraFiles, project)
	}
	shell.Dir, shell.Env, shell.Stdin, shell.SysProcAttr = "/", []string{}, input, &syscall.SysProcAttr{Setsid: true}
	if err := shell.Start(); err != nil {
		return nil, err
	}
	s.atEnd.add(func() { _, _ = shell.Process.Kill(), shell.Wait() })
	return alive, nil
}
