package prompt

// The names of the built-in tools.
const (
	UseTool        = "use_mcp_tool"
	AccessResource = "access_mcp_resource"
	ReadOutput     = "read_mcp_output"
	SearchTools    = "search_mcp_tools"
	CreateServer   = "create_mcp_server"
	RunScript      = "run_mcp_script"
)

// scriptDescription stands alone, since a gateway's client may show no prompt of ours.
const scriptDescription = `Run JavaScript that calls MCP tools. Use it for many calls, to pass data between tools, or to filter a large result: you get only what it logs and returns.
- await mcp.call(server, tool, args) gives {text, data}: the whole text, and the structured content or else the text parsed as JSON. A tool named mcp--a--b or a__b is mcp.call("a", "b").
- await mcp.read(server, uri) gives the same for a resource.
- await mcp.search(words) gives [{server, tool, description, inputSchema, outputSchema}].
- console.log(…) adds a line to the result.
Await every call; Promise.all runs them at once. A failed call throws, and a denied one ends the script. Integers beyond 2^53 are BigInts. Only standard JavaScript and setTimeout exist: no import, fetch or files. Limits: 1,000 calls, 10 s of computing, 256 MB.`

var builtins = map[string]*Spec{
	UseTool: useToolSpec(),
	AccessResource: builtinSpec("Read a resource of an MCP server by its URI.",
		`{"type":"object","properties":{
			"server_name":{"type":"string"},
			"uri":{"type":"string","description":"A resource's URI, or a template with its variables filled in."}
		},"required":["server_name","uri"]}`),
	ReadOutput: builtinSpec(
		"Read a page of, or search, an MCP result that was saved because it was too long. Reads no other files.",
		`{"type":"object","properties":{
			"file":{"type":"string","description":"The path that the result named."},
			"search":{"type":"string","description":"Return only the places that hold this text, in any letter case."},
			"offset":{"type":"integer","minimum":0,"description":"The byte to start at. Default 0."},
			"limit":{"type":"integer","description":"Bytes to read. Default 20000, at most 50000."}
		},"required":["file"]}`,
	),
	SearchTools: builtinSpec(
		"Find tools of the connected MCP servers, with their input schemas. Search before deciding that no tool can do something.",
		`{"type":"object","properties":{
			"query":{"type":"string","description":"A few words for the action and what it acts on, or a tool's name."},
			"server_name":{"type":"string","description":"Search only this server. Without a query, list all its tools."},
			"limit":{"type":"integer","description":"How many tools to return. Default 5."}
		}}`,
	),
	RunScript: builtinSpec(scriptDescription,
		`{"type":"object","properties":{
			"code":{"type":"string","description":"The body of an async JavaScript function."}
		},"required":["code"]}`),
	CreateServer: builtinSpec("Create a local stdio MCP server, only when the user asks for a new tool or server. "+
		"Once the user approves, it writes the files, installs, connects, and returns the new tools or the error.",
		`{"type":"object","properties":{
			"name":{"type":"string","description":"Up to 40 letters, digits, - or _. Use it again to fix a server that you created."},
			"files":{"type":"array","items":{"type":"object","properties":{
				"path":{"type":"string","description":"Relative to the server's own folder."},
				"content":{"type":"string"}
			},"required":["path","content"]}},
			"install":{"type":"array","items":{"type":"string"},"description":"One command, run in that folder without a shell, such as [\"npm\",\"install\"]."},
			"command":{"type":"string","description":"The program that starts the server in that folder, such as node."},
			"args":{"type":"array","items":{"type":"string"}},
			"secrets":{"type":"array","items":{"type":"string"},"description":"Names of environment variables for keys. The user supplies the values."},
			"hosts":{"type":"array","items":{"type":"string"},"description":"The hosts that it contacts, such as api.example.com. In a sandbox it reaches no others."}
		},"required":["name","files","command"]}`),
}

// Builtin returns the built-in tool of that name, or nil.
func Builtin(name string) *Spec { return builtins[name] }

func builtinSpec(description, inputSchema string) *Spec {
	return NewSpec(description, []byte(inputSchema))
}

// useToolSpec asks for an object as arguments, but is checked against a schema
// that leaves them out. Repair would rewrite them if they came as JSON text, and
// only the schema of the tool that they are for may do that.
func useToolSpec() *Spec {
	const (
		opening = `{"type":"object","properties":{"server_name":{"type":"string"},"tool_name":{"type":"string"}`
		inner   = `,"arguments":{"type":"object","additionalProperties":true,"description":"As the tool's input schema says."}`
		closing = `},"required":["server_name","tool_name"]}`
	)
	spec := builtinSpec("Call a tool of an MCP server.", opening+inner+closing)
	spec.checked = []byte(opening + closing)
	return spec
}
