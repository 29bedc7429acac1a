package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

type object = map[string]json.RawMessage

// A reply is a result whose members pass through as they are.
type reply struct {
	mcp.ResultBase
	members map[string]any
}

func newReply(to client, members map[string]any) *reply {
	if _, set := members["resultType"]; !set && to.ProtocolVersion() >= modernProtocol {
		members["resultType"] = "complete"
	}
	return &reply{members: members}
}

func (r *reply) MarshalJSON() ([]byte, error) {
	for key, value := range r.Meta {
		theirs, _ := r.members["_meta"].(json.RawMessage)
		r.members["_meta"] = with(theirs, key, value)
	}
	return toJSON(r.members), nil
}

// uncached marks a list or a read as changing at any time.
func uncached(to client, members map[string]any) map[string]any {
	if to.ProtocolVersion() >= modernProtocol {
		members["ttlMs"], members["cacheScope"] = 0, "private"
	}
	return members
}

// pick leaves behind the members that belong to the server's own protocol revision.
func pick(result json.RawMessage, keys ...string) (map[string]any, error) {
	var all object
	members := map[string]any{}
	if err := json.Unmarshal(result, &all); err != nil {
		return members, failed("the server's result is malformed: " + err.Error())
	}
	for _, key := range keys {
		if all[key] != nil {
			members[key] = all[key]
		}
	}
	return withMeta(members, result), nil
}

func withMeta(members map[string]any, result json.RawMessage) map[string]any {
	if meta := vendorMeta(result); meta != nil {
		members["_meta"] = meta
	}
	return members
}

// vendorMeta returns the _meta of params or a result, or nil. It leaves out what
// the protocol itself keeps there, which is about one connection only.
func vendorMeta(message json.RawMessage) json.RawMessage {
	meta := mapMembers(rawjson.Member(message, "_meta"), func(key string, value []byte) []byte {
		if key == "progressToken" ||
			strings.HasPrefix(key, "io.modelcontextprotocol/") && !strings.HasPrefix(key, prompt.AppsExtension) {
			return nil
		}
		return value
	})
	if string(meta) == "{}" || !json.Valid(meta) {
		return nil
	}
	return meta
}

// with sets one member. Anything but an object counts as an empty one.
func with(raw json.RawMessage, key string, value any) json.RawMessage {
	members := object{}
	for key, value := range rawjson.Members(raw) {
		members[key] = value
	}
	members[key] = toJSON(value)
	return toJSON(members)
}

// mapMembers keeps an object's order. It drops a member that is replaced by nil.
func mapMembers(object []byte, replace func(key string, value []byte) []byte) json.RawMessage {
	var members [][]byte
	for key, value := range rawjson.Members(object) {
		value = replace(key, value)
		if value != nil {
			members = append(members, fmt.Appendf(nil, "%s:%s", toJSON(key), value))
		}
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}

func toJSON(value any) json.RawMessage { return rawjson.MustMarshal(value) }
