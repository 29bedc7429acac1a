package webviewmsg

import (
	"encoding/json"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
)

// These are the fields of the view's messages, apart from "type". A field without omitempty is required.
type (
	none struct{}

	// anyServer is a server's name where that is optional.
	anyServer struct {
		Name        string `json:"serverName,omitempty"`
		Source      string `json:"source,omitempty" jsonschema:"enum=global,enum=project,enum=local,enum=inline"`
		ProjectPath string `json:"projectPath,omitempty"`
	}
	project struct {
		ProjectPath string `json:"projectPath,omitempty"`
	}
	toggle struct {
		Bool bool `json:"bool"`
	}
	updateSettings struct {
		Settings hub.SettingsPatch `json:"updatedSettings"`
	}
	toggleServer struct {
		api.ServerRef
		Disabled bool `json:"disabled"`
	}
	toggleOption struct {
		api.ServerRef
		toggle
	}
	updateTimeout struct {
		api.ServerRef
		Timeout float64 `json:"timeout"`
	}
	restartServer struct {
		anyServer
		Text string `json:"text,omitempty"` // Roo puts the name here in this one message
	}

	setKey struct {
		api.ServerRef
		Key   string          `json:"key"`
		Value json.RawMessage `json:"value,omitempty"` // none removes the key
	}
	addRule struct {
		Source      string         `json:"source" jsonschema:"enum=global,enum=project,enum=local"`
		ProjectPath string         `json:"projectPath,omitempty"`
		Rule        manage.NewRule `json:"rule"`
	}
	removeRule struct {
		Rule api.Rule `json:"rule"` // as it was shown
	}
	secretName struct {
		Name string `json:"name"`
	}
	setSecret struct {
		secretName
		Value string `json:"value"`
	}
	runSetup struct {
		api.SetupRequest
		SignIn bool `json:"signIn,omitempty"` // to the servers that need it
	}

	toolRef struct {
		api.ServerRef
		Tool string `json:"toolName"`
	}
	allowTool struct {
		toolRef
		AlwaysAllow bool `json:"alwaysAllow"`
	}
	enableTool struct {
		toolRef
		IsEnabled bool `json:"isEnabled"`
	}
	acceptDefinition struct {
		toolRef
		Fingerprint string `json:"fingerprint"`
	}
	tryTool struct {
		toolRef
		Arguments   json.RawMessage `json:"arguments,omitempty"`
		ExecutionID string          `json:"executionId,omitempty"`
	}
	cancelCall struct {
		ExecutionID string `json:"executionId"`
	}

	document struct {
		DocumentID string `json:"documentId"`
	}
	openResource struct {
		document
		ServerName string            `json:"serverName"`
		URI        string            `json:"uri"`
		Variables  map[string]string `json:"variables,omitempty"`
	}

	text struct {
		Text string `json:"text"`
	}
	// keyChoice says whether keys go to the secret store in place of a project's file. The default is yes.
	keyChoice struct {
		MoveKeys *bool `json:"moveKeys,omitempty"`
	}
	addServer struct {
		anyServer
		text
		keyChoice
	}
	findImports struct {
		Path string `json:"path,omitempty"`
	}
	importServers struct {
		findImports
		keyChoice
		IDs         []string `json:"ids"`
		AlwaysAllow bool     `json:"alwaysAllow,omitempty"`
	}
	release struct {
		Version string            `json:"version,omitempty"`
		Values  map[string]string `json:"values,omitempty"` // the answers to its inputs
	}
	addListed struct {
		anyServer
		text
		release
		Kind string `json:"kind,omitempty"`
	}
	updateServer struct {
		api.ServerRef
		release
	}
)

func (k keyChoice) keepsKeys() bool { return k.MoveKeys != nil && !*k.MoveKeys }
