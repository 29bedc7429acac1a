// Command driver is the client that the conformance suite runs. It starts
// roo-mcp-sidecar with the suite's server and plays a user who signs in when
// asked and tries everything on offer.
//
// It speaks neither MCP nor OAuth, and knows of the scenario only what a user
// would write in the entry.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
)

const (
	serverName = "suite"
	// maxSignIns is this user's timeout with a server that is never satisfied.
	maxSignIns = 3
)

type object = map[string]any

// givens is what the suite tells a client in advance.
type givens struct {
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	PrivateKey   string `json:"private_key_pem"`
	ToolCalls    []toolCall
}

type toolCall struct {
	Name      string
	Arguments any
}

type server struct {
	State, Error string
	Tools        []struct {
		Name        string
		InputSchema schema
	}
	Resources []struct{ URI string }
	Prompts   []struct{ Name string }
}

type user struct {
	*sidecar
	signIns int
}

func main() {
	log.SetFlags(0)
	if err := run(os.Args[len(os.Args)-1]); err != nil {
		log.Fatal(err)
	}
}

func run(url string) error {
	var g givens
	if text := os.Getenv("MCP_CONFORMANCE_CONTEXT"); text != "" {
		if err := json.Unmarshal([]byte(text), &g); err != nil {
			return err
		}
	}
	oauth := object{"clientMetadataUrl": "https://conformance-test.local/client-metadata.json"}
	if g.ClientID != "" {
		oauth = object{"clientId": g.ClientID, "clientSecret": g.ClientSecret}
	}
	if strings.Contains(os.Getenv("MCP_CONFORMANCE_SCENARIO"), "client-credentials") {
		oauth["grant"] = "client_credentials"
	}
	if g.PrivateKey != "" {
		file, err := os.CreateTemp("", "conformance-key")
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		_, err = file.WriteString(g.PrivateKey)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
		oauth["privateKeyFile"] = file.Name()
	}
	// The suite checks that certain odd arguments reach the server.
	s, err := startSidecar(object{"type": "streamable-http", "url": url, "oauth": oauth, "validateArguments": false})
	if err != nil {
		return err
	}
	u := user{sidecar: s}
	u.tryEverything(g.ToolCalls)
	return s.stop()
}

func (u *user) tryEverything(calls []toolCall) {
	for u.signInIfAsked() {
	}
	offer := u.server()
	if calls == nil {
		for _, tool := range offer.Tools {
			calls = append(calls, toolCall{tool.Name, tool.InputSchema.sample()})
		}
	}
	for _, c := range calls {
		u.try("tools/call", object{
			"name":      "use_mcp_tool",
			"arguments": object{"server_name": serverName, "tool_name": c.Name, "arguments": c.Arguments},
		})
	}
	for _, resource := range offer.Resources {
		u.try("resources/read", object{"serverName": serverName, "uri": resource.URI})
	}
	for _, prompt := range offer.Prompts {
		u.try("prompts/get", object{"serverName": serverName, "name": prompt.Name})
	}
}

// try leaves it to the suite to judge the outcome.
func (u *user) try(method string, params object) {
	for again := true; again; again = u.signInIfAsked() {
		var result json.RawMessage
		err := u.call(method, params, &result)
		fmt.Printf("%s: %s %v\n", method, result, err)
	}
}

func (u *user) signInIfAsked() bool {
	if u.signIns == maxSignIns || !strings.Contains(strings.ToLower(u.server().State), "sign") {
		return false
	}
	u.signIns++
	if err := u.call("webview/message", object{"type": "loginMcpServer", "serverName": serverName}, nil); err != nil {
		fmt.Println("sign-in:", err)
		u.signIns = maxSignIns
		return false
	}
	return true
}

func (u *user) server() server {
	var list struct{ McpServers []server }
	if err := u.call("servers/list", object{"waitMs": 20_000}, &list); err != nil || len(list.McpServers) != 1 {
		log.Fatalf("servers/list: %+v, %v", list, err)
	}
	fmt.Println("state:", list.McpServers[0].State, list.McpServers[0].Error)
	return list.McpServers[0]
}

type schema struct {
	Type       any
	Required   []string
	Properties map[string]schema
}

// sample returns a value with what the schema requires and nothing more, which
// leaves defaults to the sidecar.
func (s schema) sample() any {
	switch s.Type {
	case "string":
		return "text"
	case "number", "integer":
		return 3
	case "boolean":
		return true
	}
	value := object{}
	for _, name := range s.Required {
		value[name] = s.Properties[name].sample()
	}
	return value
}
