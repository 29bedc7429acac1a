package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"

	"github.com/sourcegraph/jsonrpc2"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt/rawjson"
	"roo-mcp-sidecar/rpc/internal/wire"
	"roo-mcp-sidecar/webviewmsg"
)

// hostMessages holds, for the schema, the signature of each message that is declared below.
var hostMessages = map[string]signature{}

// What the sidecar asks and tells its host.
var (
	askApproval    = hostRequest[wire.ApprovalPrompt, wire.ApprovalAnswer]("askApproval")
	askConsent     = hostRequest[api.ConsentRequest, wire.ConsentAnswer]("askConsent")
	askSecret      = hostRequest[api.SecretRequest, wire.SecretAnswer]("askSecret")
	askElicitation = hostRequest[wire.ElicitationPrompt, wire.ElicitationAnswer]("askElicitation")
	openURL        = hostRequest[wire.Address, wire.Empty]("openUrl")
	externalURL    = hostRequest[wire.Address, wire.Address]("externalUrl")

	post         = notification[wire.Post]("webview/post", waitForRoom)
	toolsChanged = notification[wire.Empty]("tools/changed", waitForRoom)
	openFile     = notification[wire.FileLocation]("openFile", waitForRoom)
	showDocument = notification[webviewmsg.Document]("showDocument", waitForRoom)
	withdraw     = notification[wire.CancelParams](cancelMethod, waitForRoom)
	// A server decides how many of these there are.
	progressed      = notification[wire.Progressed]("tools/progress", dropIfFull)
	logged          = notification[wire.Logged]("servers/logged", dropIfFull)
	resourceUpdated = notification[wire.Resource]("resources/updated", dropIfFull)
)

func notification[Params any](method string, how delivery) func(*session, Params) {
	hostMessages[method] = signature{params: reflect.TypeFor[Params]()}
	return func(s *session, params Params) { s.stream.send(how, envelope{Method: method, Params: params}) }
}

// hostRequest returns a function that sends the request, and withdraws it when its context ends.
func hostRequest[Params, Result any](method string) func(context.Context, *session, Params) (Result, error) {
	hostMessages[method] = signature{reflect.TypeFor[Params](), reflect.TypeFor[Result]()}
	return func(ctx context.Context, s *session, params Params) (result Result, err error) {
		id := s.lastID.Add(1)
		err = s.conn.Call(ctx, method, params, &result, jsonrpc2.PickID(jsonrpc2.ID{Num: id}))
		if err != nil && ctx.Err() != nil {
			withdraw(s, wire.CancelParams{ID: strconv.AppendUint(nil, id, 10)})
		} else if refusal, ok := errors.AsType[*jsonrpc2.Error](err); ok {
			err = errors.New(refusal.Message)
		}
		return result, err
	}
}

func (s *session) hubHost(can wire.Capabilities) api.Host {
	host := api.Host{
		AskConsent: func(ctx context.Context, q api.ConsentRequest) (bool, error) {
			answer, err := askConsent(ctx, s, q)
			return answer.Approved, err
		},
		OpenURL: func(ctx context.Context, url string) error {
			_, err := openURL(ctx, s, wire.Address{URL: url})
			return err
		},
		// A host that does not know the request is on the user's own machine.
		ExternalURL: func(ctx context.Context, url string) (string, error) {
			external, _ := externalURL(ctx, s, wire.Address{URL: url})
			return cmp.Or(external.URL, url), ctx.Err()
		},
		OnExecution: func(e api.Execution) {
			s.view.Report(e)
			if e.Phase == api.PhaseProgress {
				progressed(s, wire.Progressed{ExecutionID: e.ID, Progress: e.Progress})
			}
		},
		OnLog: func(ref api.ServerRef, entry api.LogEntry) {
			logged(s, wire.Logged{ServerRef: ref, Entry: entry})
		},
		OnResourceUpdated: func(server, uri string) {
			if s.initialized.Load() { // a server may send one by itself, at its start
				s.view.ResourceUpdated(server, uri)
			}
			if open := s.gateway.Load(); open != nil {
				open.ResourceUpdated(server, uri)
			}
			resourceUpdated(s, wire.Resource{ServerName: server, URI: uri})
		},
	}
	if can.Secrets {
		host.AskSecret = func(ctx context.Context, q api.SecretRequest) (string, error) {
			answer, err := askSecret(ctx, s, q)
			return answer.Value, err
		}
	}
	if can.Elicitation {
		host.Elicit = s.elicit
	}
	return host
}

func (s *session) viewHost(can wire.Capabilities) webviewmsg.Host {
	return webviewmsg.Host{
		Post:         func(message any) { post(s, message) },
		OpenFile:     func(path string, line int) { openFile(s, wire.FileLocation{Path: path, Line: line}) },
		ShowDocument: func(d webviewmsg.Document) { showDocument(s, d) },
		ToolsChanged: func() { toolsChanged(s, wire.Empty{}) },
		Caller:       s.caller(),
		OmitStatus:   can.ExecutionStatus != nil && !*can.ExecutionStatus,
	}
}

func (s *session) caller() api.Caller { return api.Caller{AskApproval: s.approve} }

func (s *session) approve(ctx context.Context, q api.ApprovalRequest) (api.Approval, error) {
	shown := wire.ApprovalPrompt{
		Ask: "use_mcp_server", Text: webviewmsg.AskText(q),
		FormattedArguments: api.FormatArguments(q.Arguments), ApprovalRequest: q.Escaped(),
	}
	shown.Arguments = "" // Text has them
	shown.CanRemember = append([]api.Remember{}, q.CanRemember...)
	answer, err := askApproval(ctx, s, shown)
	return api.Approval(answer), err
}

func (s *session) elicit(ctx context.Context, e api.Elicitation) (json.RawMessage, error) {
	var q wire.ElicitationPrompt
	if err := json.Unmarshal(e.Params, &q); err != nil {
		return nil, err
	}
	q.ServerName, q.ExecutionID, q.Mode = e.Server, e.ExecutionID, cmp.Or(q.Mode, "form")
	answer, err := askElicitation(ctx, s, q)
	if err != nil {
		return nil, err
	}
	return rawjson.Marshal(answer)
}
