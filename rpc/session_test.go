package rpc

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"testing"

	"github.com/sourcegraph/jsonrpc2"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/rpc/internal/guard"
	"roo-mcp-sidecar/rpc/internal/wire"
	"roo-mcp-sidecar/test/fakeserver/script"
	"roo-mcp-sidecar/test/harness"
)

type M = harness.M

func TestMain(m *testing.M) { harness.MainInProcess(m) }

func start(t *testing.T, w *harness.World) *harness.Sidecar {
	s := harness.Attach(t, func(in io.Reader, out io.Writer) { Serve(context.Background(), in, out, hub.Options{}) })
	s.Initialize(w)
	return s
}

func TestAPanicFailsOnlyItsRequest(t *testing.T) {
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	var names []string
	for _, placed := range []order{anyTime, inOrder, atOnce} {
		name := fmt.Sprint("panic/", placed)
		names = append(names, name)
		methods[name] = handler(placed, func(*session, context.Context, *wire.Empty) (wire.Empty, error) {
			panic("on purpose")
		})
		t.Cleanup(func() { delete(methods, name) })
	}
	w := harness.NewWorld(t)
	w.Global(M{"fake": w.Fake("fake", script.Script{})})
	s := start(t, w)
	inFlight := s.StartCall("mcp--fake--wait", M{"path": w.Dir + "/go"})
	for _, name := range names {
		harness.Equal(t, name, s.Reply(s.Send(name, M{})).Error,
			harness.RPCError{Code: jsonrpc2.CodeInternalError, Message: "internal error: on purpose"})
	}
	s.Webview("webviewDidLaunch", "")
	w.Write(w.Dir+"/go", "")
	harness.Equal(t, "the call in flight", s.Outcome(inFlight).Status, "completed")
}

func TestAnOversizedFrameIsRefusedBeforeItsBody(t *testing.T) {
	s := start(t, harness.NewWorld(t))
	fmt.Fprintf(s.Stdin, "Content-Length: %d\r\n\r\n", guard.MaxMessageBytes+1)
	harness.Contains(t, s.Await("", 2).Error.Message, "128 MiB")

	// The body looks like requests, which must not be taken for any.
	var inside bytes.Buffer
	writeFrame(&inside, []byte(`{"id":"inside","method":"shutdown"}`))
	body := append(inside.Bytes(), make([]byte, 1<<20)...)
	for left := guard.MaxMessageBytes + 1; left > 0; left -= len(body) {
		if _, err := s.Stdin.Write(body[:min(left, len(body))]); err != nil {
			t.Fatal(err)
		}
	}
	s.List()
	harness.Equal(t, "replies", len(s.Received("")), 3)
}

func TestOddAnswersNeitherCrashNorApprove(t *testing.T) {
	w := harness.NewWorld(t)
	w.Global(M{"fake": w.Fake("fake", script.Script{})})
	s := start(t, w)
	s.Hold("askApproval")
	for i, answer := range []string{
		`"result":null`, `"error":null`, `"result":"yes"`, `"error":"no"`, `"method":"","result":{}`, `"Method":"x","result":{}`,
		`"result":{"approved":true},"error":{"code":1,"message":"no"}`,
	} {
		call := s.StartCall("mcp--fake--echo", nil)
		s.WriteFrame(fmt.Sprintf(`{"id":%s,%s}`, s.Await("askApproval", i+1).ID, answer))
		harness.Equal(t, answer, s.Outcome(call).Status, "denied")
	}
	for _, frame := range []string{`{"id":1000,"method":""}`, `{"id":1001,"Method":"servers/list"}`} {
		var request struct{ ID int }
		_ = json.Unmarshal([]byte(frame), &request)
		s.WriteFrame(frame)
		harness.Equal(t, frame, s.Reply(request.ID).Error.Code, jsonrpc2.CodeInvalidRequest)
	}
}
