package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log"

	"github.com/sourcegraph/jsonrpc2"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/rpc/gateway"
	"roo-mcp-sidecar/rpc/internal/editors"
	"roo-mcp-sidecar/rpc/internal/wire"
	"roo-mcp-sidecar/webviewmsg"
)

func (s *session) initialize(_ context.Context, p *wire.InitializeParams) (result wire.InitializeResult, err error) {
	// Held throughout, so that stop cannot miss a hub that is being created.
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hub != nil || s.ended {
		return result, rpcError(jsonrpc2.CodeInvalidRequest, "initialize has been sent already")
	}
	opts := s.defaults
	opts.GlobalConfigPath = cmp.Or(p.GlobalConfigPath, opts.GlobalConfigPath)
	opts.StateDir = cmp.Or(p.StateDir, opts.StateDir)
	opts.Window = updated(opts.Window, &p.Workspace)
	opts.Settings, opts.Host = p.Settings, s.hubHost(p.Capabilities)
	opts.Agent = cmp.Or(p.Agent, opts.Agent)
	if p.Servers != nil && string(p.Servers) != "null" {
		if p.Servers[0] != '{' {
			return result, invalidParams(errors.New(`"servers" must be an object of entries by name`))
		}
		opts.Inline = p.Servers
	}
	// Servers start before gateway/open, whose client may draw their apps.
	opts.Extensions = map[string]json.RawMessage{prompt.AppsExtension: json.RawMessage(prompt.AppsSettings)}
	s.hub, err = hub.New(opts)
	if err != nil {
		return result, err
	}
	s.view = webviewmsg.New(s.hub, s.viewHost(p.Capabilities))
	s.initialized.Store(true)
	go s.view.Follow(s.ctx)
	if p.Capabilities.Approvals {
		window := editors.Window{Folders: func() []string { return s.hub.Snapshot().Window.Folders }, Ask: s.approve}
		s.stopApprovals, err = window.Listen(s.hub.Snapshot().StateDir)
		if err != nil {
			log.Printf("cannot take the prompts of gateways: %v", err)
		}
	}
	return wire.InitializeResult{
		Name:            "roo-mcp-sidecar",
		Version:         opts.Version,
		ProtocolVersion: wire.ProtocolVersion,
	}, nil
}

// updated keeps what the host leaves out.
func updated(w hub.Window, p *wire.Workspace) hub.Window {
	if p.WorkspaceFolders != nil {
		w.Folders = p.WorkspaceFolders
	}
	if p.WorkspaceTrusted != nil {
		w.Untrusted = !*p.WorkspaceTrusted
	}
	if p.Proxy != nil {
		w.Proxy = *p.Proxy
	}
	if p.NoProxy != nil {
		w.NoProxy = p.NoProxy
	}
	return w
}

func (s *session) updateWorkspace(_ context.Context, p *wire.Workspace) (wire.Empty, error) {
	s.hub.Workspace.SetWindow(updated(s.hub.Snapshot().Window, p))
	return wire.Empty{}, nil
}

func (s *session) shutdown(context.Context, *wire.Empty) (wire.Empty, error) {
	s.stop()
	return wire.Empty{}, nil
}

// viewMessage posts the outcome before it answers, so a view never sees "done"
// while it still shows the old state.
func (s *session) viewMessage(ctx context.Context, m *webviewmsg.ViewMessage) (wire.Empty, error) {
	err := s.view.Handle(ctx, m)
	s.view.Sync()
	if errors.Is(err, hub.ErrDeclined) {
		err = nil // the user's own answer is no failure
	}
	return wire.Empty{}, err
}

// An openGateway serves the hub to the editor's own agent.
type openGateway struct {
	*gateway.Listener
	params wire.GatewayParams
}

func (s *session) openGateway(_ context.Context, p *wire.GatewayParams) (wire.GatewayAddress, error) {
	open := s.gateway.Load()
	if open == nil || open.params != *p {
		listener, err := gateway.Listen(s.hub, gateway.Options{
			Version:     s.defaults.Version,
			Discovery:   p.Discovery,
			Scripts:     p.Scripts,
			ClientAsks:  true,
			AskApproval: s.approve,
		})
		if err != nil {
			return wire.GatewayAddress{}, err
		}
		s.closeGateway()
		open = &openGateway{listener, *p}
		s.gateway.Store(open)
	}
	return wire.GatewayAddress{URL: open.URL, Headers: map[string]string{"Authorization": open.Authorization}}, nil
}

func (s *session) stopGateway(context.Context, *wire.Empty) (wire.Empty, error) {
	s.closeGateway()
	return wire.Empty{}, nil
}

func (s *session) closeGateway() {
	if open := s.gateway.Swap(nil); open != nil {
		open.Close()
	}
}
