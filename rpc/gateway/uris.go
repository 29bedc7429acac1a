package gateway

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/yosida95/uritemplate/v3"

	"roo-mcp-sidecar/prompt/rawjson"
)

// A qualifier starts a URI that also names its server, in hex. Only a URI that an
// earlier server has too needs one. Hosts draw only pages of the scheme ui.
const (
	qualifier     = "mcp-server://"
	pageQualifier = "ui://mcp-server-"
)

func qualify(server, uri string) string {
	rest := hex.EncodeToString([]byte(server)) + "/" + uri
	if strings.HasPrefix(uri, "ui://") {
		return pageQualifier + rest
	}
	return qualifier + rest
}

// claim keeps URIs as they are where it can, so that links in results work.
func (c *catalog) claim(server string, list []json.RawMessage, key string) []object {
	items := wellFormed[mcp.Resource](list, key)
	for _, item := range items {
		uri := rawjson.Text(item[key])
		if rawjson.Text(item["name"]) == "" {
			item["name"] = item[key]
		}
		if c.owners[uri] == "" {
			c.owners[uri] = server
		} else {
			item[key] = toJSON(qualify(server, uri))
		}
	}
	return items
}

// locate returns the server of a URI or template, and its own form of it.
func (c *catalog) locate(uri string) (server, own string) {
	for _, prefix := range []string{qualifier, pageQualifier} {
		rest, qualified := strings.CutPrefix(uri, prefix)
		encoded, own, _ := strings.Cut(rest, "/")
		name, err := hex.DecodeString(encoded)
		if qualified && err == nil && (c.opts.Servers == nil || slices.Contains(c.opts.Servers, string(name))) {
			return string(name), own
		}
	}
	if owner := c.owners[uri]; owner != "" {
		return owner, uri
	}
	for _, template := range c.templates {
		if parsed, err := uritemplate.New(template); err == nil && parsed.Regexp().MatchString(uri) {
			return c.owners[template], uri
		}
	}
	// A link in a result need not be listed. Its scheme may still be one server's alone.
	scheme, _, _ := strings.Cut(uri, ":")
	for known, owner := range c.owners {
		if strings.HasPrefix(known, scheme+":") {
			if server != "" && server != owner {
				return "", uri
			}
			server = owner
		}
	}
	return server, uri
}

// relink qualifies the links in a server's result that would not lead back to it.
// A revision that has no links gets them as text.
func (c *catalog) relink(server string, blocks []json.RawMessage, revision string) {
	const firstWithLinks = "2025-06-18"
	for i, raw := range blocks {
		if rawjson.Text(raw, "type") != "resource_link" {
			continue
		}
		uri := rawjson.Text(raw, "uri")
		// A client may fetch a web address by itself.
		isWeb := strings.HasPrefix(uri, "https://") || strings.HasPrefix(uri, "http://")
		if owner, _ := c.locate(uri); server != "" && owner != server && (owner != "" || !isWeb) {
			uri = qualify(server, uri)
			blocks[i] = with(raw, "uri", uri)
		}
		if revision < firstWithLinks {
			text := fmt.Sprintf("Resource %q: %s", rawjson.Text(raw, "name"), uri)
			blocks[i] = toJSON(&mcp.TextContent{Text: text})
		}
	}
}

// asRequested gives contents the URI that the client asked for, by which it may
// look them up.
func asRequested(contents json.RawMessage, own, requested string) json.RawMessage {
	var items []object
	if own == requested || json.Unmarshal(contents, &items) != nil {
		return contents
	}
	for _, item := range items {
		if rawjson.Text(item["uri"]) == own && item != nil {
			item["uri"] = toJSON(requested)
		}
	}
	return toJSON(items)
}
