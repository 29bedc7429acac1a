//go:build linux || darwin

package sandbox

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"roo-mcp-sidecar/hub/internal/proc"
)

const insideFlag = "--inside-sandbox"

// instructions tell the inside what to try, and then what to become.
type instructions struct {
	Program proc.Program
	Probe   probe
	Proxy   string // its address, if it listens outside
	Listen  bool   // for the proxy, since the network inside is another

	OwnSockets bool // it may open Unix sockets, so it must be limited to its own
}

// This is not left to main, so that it holds for any program that has a hub.
func init() {
	if len(os.Args) == 3 && os.Args[1] == insideFlag {
		fmt.Fprintln(os.Stderr, becomeProgram(os.Args[2]))
		os.Exit(126)
	}
}

// becomeProgram returns only if it fails.
func becomeProgram(controlNumber string) error {
	fd, err := strconv.Atoi(controlNumber)
	if err != nil {
		return err
	}
	control := os.NewFile(uintptr(fd), "control")
	var todo instructions
	if err := json.NewDecoder(control).Decode(&todo); err != nil {
		return err
	}
	if todo.OwnSockets {
		if err := scopeSockets(); err != nil {
			return err
		}
	}
	if err := todo.Probe.try(); err != nil {
		return fmt.Errorf("the sandbox failed its self-test, so nothing was run: %w", err)
	}
	program := todo.Program
	if err := os.Chdir(program.Dir); err != nil {
		return fmt.Errorf(`the working folder is hidden from it (%w): set "cwd" to another`, err)
	}
	var attached []byte
	if todo.Listen {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		defer listener.Close()
		file, err := listener.File()
		if err != nil {
			return err
		}
		defer file.Close()
		attached = syscall.UnixRights(int(file.Fd()))
		todo.Proxy = listener.Addr().String()
	}
	if err := useProxy(program.Env, todo.Proxy); err != nil {
		return err
	}
	if err := syscall.Sendmsg(fd, []byte{1}, attached, nil, 0); err != nil {
		return err
	}
	control.Close()
	err = syscall.Exec(program.Path, append([]string{program.Path}, program.Args...), program.Environ())
	return fmt.Errorf("cannot run %s: %w", program.Path, err)
}

//go:embed proxy.cjs
var nodePreload []byte

// useProxy sends loopback there too, since there is no other way to it.
func useProxy(env map[string]string, address string) error {
	if address == "" {
		return nil
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"} {
		env[name] = "http://" + address
	}
	env["NO_PROXY"], env["no_proxy"], env["NODE_USE_ENV_PROXY"] = "", "", "1"
	preload := filepath.Join(env["TMPDIR"], ".proxy.cjs")
	env["NODE_OPTIONS"] = strings.TrimSpace(env["NODE_OPTIONS"] + " --require " + preload)
	return os.WriteFile(preload, nodePreload, 0o600)
}
