// Package editors carries a gateway's approval prompts to an editor window that
// uses the same state folder. A connection holds one prompt, and hanging up withdraws it.
package editors

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/localsock"
)

const (
	prefix = "editor-"
	// greetingTimeout passes over a window whose sidecar is frozen.
	greetingTimeout = 5 * time.Second

	methodFolders = "folders" // to []string
	methodApprove = "approve" // api.ApprovalRequest, to api.Approval
)

var (
	// ErrNoWindow says that nobody could be asked.
	ErrNoWindow = errors.New("no editor window is open to ask the user")
	errClosed   = errors.New("the editor window closed, or failed to show the prompt, before the user answered")

	// The library would log each connection that ends.
	quiet = jsonrpc2.SetLogger(log.New(io.Discard, "", 0))
)

// A Window is an editor that shows prompts.
type Window struct {
	Folders func() []string
	Ask     func(context.Context, api.ApprovalRequest) (api.Approval, error)
}

// Listen takes prompts until stop is called.
func (w Window) Listen(stateDir string) (stop func(), err error) {
	listener, err := localsock.Listen(stateDir, fmt.Sprintf("%s%d-%d", prefix, time.Now().UnixMilli(), os.Getpid()))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	handler := jsonrpc2.AsyncHandler(jsonrpc2.HandlerWithError(w.handle).SuppressErrClosed())
	go localsock.Serve(listener, func(socket net.Conn) {
		ctx, withdraw := context.WithCancel(ctx)
		defer withdraw()
		<-jsonrpc2.NewConn(ctx, jsonrpc2.NewPlainObjectStream(socket), handler, quiet).DisconnectNotify()
	})
	return func() {
		cancel()
		listener.Close()
	}, nil
}

func (w Window) handle(ctx context.Context, _ *jsonrpc2.Conn, req *jsonrpc2.Request) (any, error) {
	var request api.ApprovalRequest
	switch {
	case req.Method == methodFolders:
		return w.Folders(), nil
	case req.Method == methodApprove && req.Params != nil && json.Unmarshal(*req.Params, &request) == nil:
		return w.Ask(ctx, request)
	}
	return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "unknown request"}
}

// Ask shows a prompt in the window that is nearest to the agent's folder, and among
// equals in the one opened last. An unanswered prompt goes to no second window.
func Ask(ctx context.Context, stateDir string, request api.ApprovalRequest) (answer api.Approval, err error) {
	var chosen *jsonrpc2.Conn
	best := -1
	for _, name := range slices.Backward(localsock.Names(stateDir, prefix)) {
		conn, folders, err := greet(ctx, stateDir, name)
		if err != nil {
			continue
		}
		defer conn.Close()
		if fit := nearness(folders, request.AgentFolder); fit > best {
			chosen, best = conn, fit
		}
	}
	if chosen == nil {
		return answer, ErrNoWindow
	}
	if chosen.Call(ctx, methodApprove, request, &answer) != nil {
		return api.Approval{}, errClosed
	}
	return answer, nil
}

// greet returns a connection that ends with ctx.
func greet(ctx context.Context, stateDir, name string) (conn *jsonrpc2.Conn, folders []string, err error) {
	greeting, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	socket, err := localsock.Dial(greeting, stateDir, name)
	if err != nil {
		// A killed window leaves its file. A new file may not be listening yet.
		path := localsock.Path(stateDir, name)
		dead := errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, os.ErrNotExist)
		if file, err := os.Lstat(path); dead && err == nil && time.Since(file.ModTime()) > greetingTimeout {
			_ = os.Remove(path)
		}
		return nil, nil, err
	}
	conn = jsonrpc2.NewConn(ctx, jsonrpc2.NewPlainObjectStream(socket), jsonrpc2.HandlerWithError(refuse), quiet)
	err = conn.Call(greeting, methodFolders, nil, &folders)
	if err != nil {
		conn.Close()
	}
	return conn, folders, err
}

func refuse(context.Context, *jsonrpc2.Conn, *jsonrpc2.Request) (any, error) {
	return nil, errors.ErrUnsupported
}

// nearness is the length of the deepest of folders that holds path, or 0.
func nearness(folders []string, path string) (deepest int) {
	path, _ = filepath.EvalSymlinks(path)
	for _, folder := range folders {
		folder, _ = filepath.EvalSymlinks(folder)
		if inner, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(inner) {
			deepest = max(deepest, len(folder))
		}
	}
	return deepest
}
