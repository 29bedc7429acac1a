package script

import (
	"os"
	"os/exec"
	"runtime"
)

// workerArgument makes this program a worker.
const workerArgument = "--mcp-script-worker"

// A worker is the process that runs one script.
type worker struct {
	*sender
	process  *exec.Cmd
	messages chan message // closed when the process has gone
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
	if err := process.Start(); err != nil {
		return nil, err
	}
	w := &worker{sender: newSender(input), process: process, messages: make(chan message)}
	go func() {
		defer close(w.messages)
		receive(output, w.messages)
	}()
	return w, nil
}

func (w *worker) kill() { _ = w.process.Process.Kill() }

// stop ends the process and waits for it.
func (w *worker) stop() {
	w.kill()
	for range w.messages {
		continue
	}
	_ = w.process.Wait()
}
