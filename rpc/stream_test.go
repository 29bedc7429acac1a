package rpc

import (
	"encoding/json"
	"testing"

	"github.com/sourcegraph/jsonrpc2"
)

// Once this fails, the host's requests can go through the library's Handler.
func TestTheLibraryStillReordersArguments(t *testing.T) {
	const params = `{"b":1,"a":2}`
	var req jsonrpc2.Request
	if err := json.Unmarshal([]byte(`{"id":1,"method":"m","params":`+params+`}`), &req); err != nil {
		t.Fatal(err)
	}
	if string(*req.Params) == params {
		t.Error("jsonrpc2 keeps the bytes of params now, so stream.route need not keep requests from it")
	}
}
