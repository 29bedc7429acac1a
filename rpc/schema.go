package rpc

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/invopop/jsonschema"

	"roo-mcp-sidecar/webviewmsg"
)

// Schema returns the protocol as a JSON Schema. Its properties are the three
// tables: the host's requests, the sidecar's requests, and its notifications.
func Schema() (json.RawMessage, error) {
	definitions := jsonschema.Definitions{}
	describe := func(t reflect.Type) *jsonschema.Schema {
		if t.Kind() == reflect.Struct {
			reflector := jsonschema.Reflector{Anonymous: true, AllowAdditionalProperties: true}
			maps.Copy(definitions, reflector.ReflectFromType(t).Definitions)
		}
		return reference(t.Name())
	}

	definitions["Post"] = &jsonschema.Schema{}
	for _, post := range []any{
		webviewmsg.ServersPost{}, webviewmsg.StatePost{}, webviewmsg.StatusPost{}, webviewmsg.CallsPost{},
		webviewmsg.ImportsPost{}, webviewmsg.RegistryPost{}, webviewmsg.UpdatesPost{},
		webviewmsg.SecretsPost{}, webviewmsg.AgentsPost{}, webviewmsg.SetupPost{}, webviewmsg.ActivityPost{},
	} {
		definitions["Post"].OneOf = append(definitions["Post"].OneOf, describe(reflect.TypeOf(post)))
	}
	type members = map[string]*jsonschema.Schema
	exchange := func(s signature) *jsonschema.Schema {
		return object(members{"params": describe(s.params), "result": describe(s.result)})
	}
	requests, hostRequests, notifications := members{}, members{}, members{}
	for name, m := range methods {
		requests[name] = exchange(m.signature)
	}
	for name, s := range hostMessages {
		if s.result != nil {
			hostRequests[name] = exchange(s)
		} else {
			notifications[name] = describe(s.params)
		}
	}
	definitions["Requests"] = object(requests)
	definitions["HostRequests"] = object(hostRequests)
	definitions["Notifications"] = object(notifications)

	root := object(members{
		"requests":      reference("Requests"),
		"hostRequests":  reference("HostRequests"),
		"notifications": reference("Notifications"),
	})
	root.Version, root.Title, root.Definitions = jsonschema.Version, "Protocol", definitions
	return json.MarshalIndent(root, "", "  ")
}

func reference(name string) *jsonschema.Schema { return &jsonschema.Schema{Ref: "#/$defs/" + name} }

func object(members map[string]*jsonschema.Schema) *jsonschema.Schema {
	schema := &jsonschema.Schema{
		Type:       "object",
		Properties: jsonschema.NewProperties(),
		Required:   slices.Sorted(maps.Keys(members)),
	}
	for _, name := range schema.Required {
		schema.Properties.Set(name, members[name])
	}
	return schema
}
