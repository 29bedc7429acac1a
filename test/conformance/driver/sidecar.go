package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/sourcegraph/jsonrpc2"
)

// sidecar is the real binary, with one server and a state folder of its own.
type sidecar struct {
	cmd      *exec.Cmd
	conn     *jsonrpc2.Conn
	stateDir string
}

func startSidecar(entry object) (*sidecar, error) {
	stateDir, err := os.MkdirTemp("", "conformance")
	if err != nil {
		return nil, err
	}
	config, _ := json.Marshal(object{"mcpServers": object{serverName: entry}})
	s := &sidecar{cmd: exec.Command("roo-mcp-sidecar", "serve"), stateDir: stateDir}
	s.cmd.Env = append(os.Environ(), "ROO_MCP_KEYCHAIN=off")
	s.cmd.Stderr = os.Stdout
	stdin, inErr := s.cmd.StdinPipe()
	stdout, outErr := s.cmd.StdoutPipe()
	if err := errors.Join(
		inErr,
		outErr,
		os.WriteFile(filepath.Join(stateDir, "mcp_settings.json"), config, 0o600),
		s.cmd.Start(),
	); err != nil {
		return nil, errors.Join(err, os.RemoveAll(stateDir))
	}
	pipes := struct {
		io.Reader
		io.WriteCloser
	}{stdout, stdin}
	s.conn = jsonrpc2.NewConn(context.Background(), jsonrpc2.NewBufferedStream(pipes, jsonrpc2.VSCodeObjectCodec{}),
		jsonrpc2.AsyncHandler(jsonrpc2.HandlerWithError(agree)))
	return s, s.call("initialize", object{"stateDir": stateDir, "capabilities": object{"elicitation": true}}, nil)
}

func (s *sidecar) call(method string, params object, result any) error {
	return s.conn.Call(context.Background(), method, params, result)
}

func (s *sidecar) stop() error {
	return errors.Join(s.call("shutdown", object{}, nil), ignoreClosed(s.conn.Close()), s.cmd.Wait(),
		os.RemoveAll(s.stateDir))
}

func ignoreClosed(err error) error {
	if errors.Is(err, jsonrpc2.ErrClosed) {
		return nil
	}
	return err
}

// agree says yes to every prompt of the sidecar.
func agree(_ context.Context, _ *jsonrpc2.Conn, req *jsonrpc2.Request) (any, error) {
	if req.Notif {
		return nil, nil
	}
	var params struct {
		URL             string
		RequestedSchema schema
	}
	if err := json.Unmarshal(*req.Params, &params); err != nil {
		return nil, err
	}
	switch req.Method {
	case "askApproval":
		return object{"approved": true}, nil
	case "askElicitation":
		return object{"action": "accept", "content": params.RequestedSchema.sample()}, nil
	case "externalUrl":
		return object{"url": params.URL}, nil
	case "openUrl":
		// The suite's issuer redirects straight back to the sidecar.
		resp, err := http.Get(params.URL)
		if err != nil {
			return nil, err
		}
		return object{}, resp.Body.Close()
	}
	return nil, fmt.Errorf("unexpected request %s", req.Method)
}
