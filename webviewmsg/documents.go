package webviewmsg

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"github.com/yosida95/uritemplate/v3"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt"
)

const (
	// rereadPause turns a burst of updates into one read.
	rereadPause = 200 * time.Millisecond
	// documentReadPrefix starts the execution id of a document's read, which is not listed as a call.
	documentReadPrefix = "document-read-"
)

// Document is a resource that the user has opened, as its editor should show it
// now: Text, or Blob in base64, or else the Error that keeps it from being current.
type Document struct {
	DocumentID string `json:"documentId"`
	URI        string `json:"uri"`
	MIMEType   string `json:"mimeType,omitempty"`
	Text       string `json:"text,omitempty"`
	Blob       string `json:"blob,omitempty"`
	Error      string `json:"error,omitempty"`
}

type openDocument struct {
	id, server, uri string
	updated         chan struct{}
	close           context.CancelFunc
}

// ExpandURI fills in a resource template. Without variables, uri is no template.
func ExpandURI(uri string, variables map[string]string) (string, error) {
	if uri == "" {
		return "", errors.New(`the parameter "uri" is missing`)
	}
	if variables == nil {
		return uri, nil
	}
	template, err := uritemplate.New(uri)
	if err != nil {
		return "", err
	}
	values := uritemplate.Values{}
	for name, value := range variables {
		values.Set(name, uritemplate.String(value))
	}
	return template.Expand(values)
}

func (v *View) openDocument(ctx context.Context, m *openResource) error {
	uri, err := ExpandURI(m.URI, m.Variables)
	if err != nil {
		return err
	}
	v.closeDocument(m.DocumentID)
	ctx, cancel := v.hub.Bind(context.WithoutCancel(ctx))
	d := &openDocument{id: m.DocumentID, server: m.ServerName, uri: uri, updated: make(chan struct{}, 1), close: cancel}
	v.documents.Store(d.id, d)
	go func() {
		for ctx.Err() == nil {
			v.followDocument(ctx, d)
		}
	}()
	return nil
}

func (v *View) closeDocument(id string) {
	d, wasOpen := v.documents.LoadAndDelete(id)
	if wasOpen {
		d.(*openDocument).close()
	}
}

// ResourceUpdated is the hub's OnResourceUpdated. uri may name a part of a document.
func (v *View) ResourceUpdated(server, uri string) {
	for _, value := range v.documents.Range {
		if d := value.(*openDocument); d.server == server && prompt.URICovers(d.uri, uri) {
			select {
			case d.updated <- struct{}{}:
			default:
			}
		}
	}
}

// followDocument shows a resource, and then each update, until its server has
// been away and is back.
func (v *View) followDocument(ctx context.Context, d *openDocument) {
	wasRunning := d.serverRuns(v.hub.Snapshot())
	// A server that reports no updates can still be read.
	if unsubscribe, err := v.hub.Subscribe(ctx, d.server, d.uri); err == nil {
		defer unsubscribe()
	}
	for {
		result := v.readDocument(ctx, d)
		if ctx.Err() != nil {
			return
		}
		v.host.ShowDocument(d.describe(result))
		switch {
		case result.Status == api.StatusDenied:
			d.close() // or each update would ask again
			return
		case result.Status == api.StatusCompleted || wasRunning:
			wasRunning = v.awaitUpdate(ctx, d)
			if wasRunning {
				time.Sleep(rereadPause)
				continue
			}
			if ctx.Err() == nil {
				v.host.ShowDocument(Document{DocumentID: d.id, URI: d.uri, Error: "Its server is not running."})
			}
		}
		v.hub.WaitUntil(ctx, d.serverRuns)
		return
	}
}

func (v *View) readDocument(ctx context.Context, d *openDocument) *api.Result {
	caller := v.host.Caller
	caller.AskApproval = func(ctx context.Context, q api.ApprovalRequest) (api.Approval, error) {
		// Opening it answers the usual prompt, and none that a rule demands.
		if q.IsRoutine() {
			return api.Approval{Approved: true}, nil
		}
		return v.host.Caller.AskApproval(ctx, q)
	}
	id := documentReadPrefix + rand.Text()
	return v.hub.Call(ctx, api.CallRequest{Server: d.server, URI: d.uri, ExecutionID: id, Caller: caller})
}

func (d *openDocument) serverRuns(s *hub.Snapshot) bool {
	server, err := s.Find(api.ServerRef{Name: d.server})
	return err == nil && server.State == api.StateConnected
}

// awaitUpdate returns false if the server or ctx ends first.
func (v *View) awaitUpdate(ctx context.Context, d *openDocument) bool {
	for s := v.hub.Snapshot(); d.serverRuns(s) && ctx.Err() == nil; s = v.hub.Snapshot() {
		select {
		case <-d.updated:
			return true
		case <-s.Superseded():
		case <-ctx.Done():
		}
	}
	return false
}

// describe shows a resource of several parts as MCP's own result.
func (d *openDocument) describe(result *api.Result) Document {
	shown := Document{DocumentID: d.id, URI: d.uri}
	var read struct{ Contents []json.RawMessage }
	var only struct{ MIMEType, Text, Blob string }
	switch {
	case result.Status != api.StatusCompleted || json.Unmarshal(result.Raw, &read) != nil:
		shown.Error = cmp.Or(result.Summary, result.Text)
	case len(read.Contents) == 1 && json.Unmarshal(read.Contents[0], &only) == nil:
		shown.MIMEType, shown.Text, shown.Blob = only.MIMEType, only.Text, only.Blob
	default:
		var list bytes.Buffer
		_ = json.Indent(&list, result.Raw, "", "  ") // it has just been parsed
		shown.MIMEType, shown.Text = "application/json", list.String()
	}
	return shown
}
