package script

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"runtime"
)

// workerArgument makes this program a worker.
const workerArgument = "--mcp-script-worker"

// A worker is the process that runs one script.
type worker struct {
	sender
	process *exec.Cmd
	output  io.Reader
}

func startWorker() (*worker, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := exec.Command(program, workerArgument)
	if runtime.GOOS == "linux" {
		process.Path = "/proc/self/exe" // an update may have removed the file
	}
	// The user's variables may hold keys. Dates need only the time zone.
	process.Env = []string{}
	if zone, ok := os.LookupEnv("TZ"); ok {
		process.Env = []string{"TZ=" + zone}
	}
	input, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &worker{sender: sender{out: bufio.NewWriter(input)}, process: process, output: output}, process.Start()
}

func (w *worker) kill() { _ = w.process.Process.Kill() }

// messages is closed when the worker has gone. stop ends it.
func (w *worker) messages() (_ <-chan message, stop func()) {
	messages := make(chan message)
	go func() {
		defer close(messages)
		for in := bufio.NewReader(w.output); ; {
			m, err := readMessage(in)
			if err != nil {
				return
			}
			messages <- m
		}
	}()
	return messages, func() {
		w.kill()
		for range messages {
			continue
		}
		_ = w.process.Wait()
	}
}
