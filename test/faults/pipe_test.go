package faults

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// pipeVariable makes the test binary a local server, whose work is done at that address.
const pipeVariable = "FAULTS_PIPE"

func pipeTo(address string) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		os.Exit(1)
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		conn.Close()
	}()
	_, _ = io.Copy(os.Stdout, conn)
}

// startPipeProxy returns the entry of a local server. Each of its processes gets a new server.
func startPipeProxy(t *testing.T, c *counter, d *dice) M {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			process, err := listener.Accept()
			if err != nil {
				return
			}
			near, far := net.Pipe()
			go func() { _ = c.newServer().Run(t.Context(), &mcp.IOTransport{Reader: far, Writer: far}) }()
			go corruptLines(near, process, d, "drop request", "delay request", "die before")
			faults := []string{"drop reply", "delay reply", "cut reply", "err", "noise", "reply twice", "die after"}
			go corruptLines(process, near, d, faults...)
		}
	}()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return M{"command": self, "env": M{pipeVariable: listener.Addr().String(), "GORACE": "atexit_sleep_ms=0"}}
}

func corruptLines(to io.WriteCloser, from io.ReadCloser, d *dice, faults ...string) {
	defer to.Close()
	defer from.Close()
	for lines := bufio.NewScanner(from); lines.Scan(); {
		line := lines.Text()
		switch d.roll(faults...) {
		case "drop request", "drop reply":
			continue
		case "delay request", "delay reply":
			d.delay()
		case "cut reply":
			line = line[:d.number(len(line))]
		case "err":
			line = internalError([]byte(line))
		case "noise":
			line = "Loading..." + line
		case "reply twice":
			line += "\n" + line
		case "die before", "die after":
			fmt.Fprint(to, line[:d.number(len(line))])
			return
		}
		fmt.Fprintln(to, line)
	}
}

// internalError answers with the id of a message.
func internalError(message []byte) string {
	m := struct{ ID json.RawMessage }{json.RawMessage("null")}
	_ = json.Unmarshal(message, &m)
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":"internal error"}}`, m.ID)
}
