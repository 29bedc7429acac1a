// Package editors carries a gateway's approval questions to an editor window
// that uses the same state folder. A connection holds one question: the window
// names its folders, the gateway asks, the window answers. Hanging up withdraws it.
package editors

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/localsock"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	prefix = "editor-"
	// greetingWait passes over a window whose sidecar is frozen.
	greetingWait = 5 * time.Second
)

var (
	// ErrNoWindow says that nobody could be asked.
	ErrNoWindow = errors.New("no editor window is open to ask the user")
	errClosed   = errors.New("the editor window closed, or failed to show the question, before the user answered")
)

// A Question is an approval that another program needs.
type Question struct {
	Request hub.ApprovalRequest
	Agent   string
	Folder  string
}

// A Window is an editor that takes questions.
type Window struct {
	Folders func() []string
	Ask     func(context.Context, Question) (hub.Approval, error)
}

// Listen takes questions until stop is called.
func (w Window) Listen(stateDir string) (stop func(), err error) {
	listener, err := localsock.Listen(stateDir, fmt.Sprintf("%s%d-%d", prefix, time.Now().UnixMilli(), os.Getpid()))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go w.serve(ctx, conn)
		}
	}()
	return func() {
		cancel()
		listener.Close()
	}, nil
}

func (w Window) serve(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	var q Question
	if send(conn, w.Folders()) != nil || json.NewDecoder(conn).Decode(&q) != nil {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	if answer, err := w.Ask(ctx, q); err == nil {
		_ = send(conn, answer) // the gateway has gone
	}
}

// Ask puts a question to the window that is nearest to its folder, and among
// equals to the one opened last. An unanswered question goes to no second window.
func Ask(ctx context.Context, stateDir string, q Question) (answer hub.Approval, err error) {
	var chosen net.Conn
	best := -1
	for _, name := range slices.Backward(localsock.Names(stateDir, prefix)) {
		conn, folders, err := greet(ctx, stateDir, name)
		if err != nil {
			continue
		}
		if fit := nearness(folders, q.Folder); fit > best {
			conn, chosen, best = chosen, conn, fit
		}
		if conn != nil {
			conn.Close()
		}
	}
	if chosen == nil {
		return answer, ErrNoWindow
	}
	defer chosen.Close()
	defer context.AfterFunc(ctx, func() { chosen.Close() })()
	if send(chosen, q) != nil || json.NewDecoder(chosen).Decode(&answer) != nil {
		return hub.Approval{}, errClosed
	}
	return answer, nil
}

func greet(ctx context.Context, stateDir, name string) (conn net.Conn, folders []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, greetingWait)
	defer cancel()
	if conn, err = localsock.Dial(ctx, stateDir, name); err != nil {
		// A killed window leaves its file. A new file may not be listening yet.
		path, dead := localsock.Path(stateDir, name), errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, os.ErrNotExist)
		if file, err := os.Lstat(path); dead && err == nil && time.Since(file.ModTime()) > greetingWait {
			_ = os.Remove(path)
		}
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err = json.NewDecoder(conn).Decode(&folders); err != nil {
		conn.Close()
	}
	return conn, folders, err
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

// send keeps the bytes of arguments. The line break ends a bare null.
func send(conn net.Conn, message any) error {
	_, err := conn.Write(append(rawjson.MustMarshal(message), '\n'))
	return err
}
