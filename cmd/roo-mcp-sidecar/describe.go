package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/manage"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
	"roo-mcp-sidecar/webviewmsg"
)

func (a *app) describeCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "describe {SERVER | TOOL}", Short: "Show a server's tools, resources and prompts, or one tool in full",
		Args: func(command *cobra.Command, args []string) error {
			if a.adhoc != "" {
				return cobra.MaximumNArgs(1)(command, args)
			}
			return cobra.ExactArgs(1)(command, args)
		},
		ValidArgsFunction: a.completeDescribe,
	}
	a.adhocFlag(command)
	command.RunE = a.withHub(hub.StartOnDemand, func(ctx context.Context, h *hub.Hub, args []string) error {
		_ = unreadable(h.Snapshot()) // it may be in another file
		name := append(args, manage.AdhocServer)[0]
		request := a.toolRequest(name)
		if h.Snapshot().Named(name) == nil && (request.Server != "" || prompt.IsNative(request.Name)) {
			server, tool, failure := h.FindTool(ctx, request)
			if failure != nil {
				return a.printResult(failure, &resultOutput{})
			}
			return a.describeTool(h.Snapshot(), server, tool)
		}
		server, err := h.AwaitServer(ctx, name)
		if err != nil {
			return err
		} else if a.json {
			return printJSON(webviewmsg.Describe(server))
		}
		a.describeServer(h.Snapshot(), server)
		return nil
	})
	return command
}

// toolName is the one spelling that lists show.
func (a *app) toolName(s *hub.Snapshot, server *hub.Server, tool *hub.Tool) string {
	if a.adhoc != "" {
		return tool.Name
	}
	return s.Names().Name(prompt.ToolID{Server: server.Name, Tool: tool.Name}, "--")
}

func (a *app) describeServer(s *hub.Snapshot, server *hub.Server) {
	say(os.Stdout, "%s: %s", bold(oneLine(server.Name)), server.Target)
	heading := func(title string, items int) {
		if items > 0 {
			say(os.Stdout, "\n%s", bold(title))
		}
	}
	line := func(name, rest, description string) {
		say(os.Stdout, "  %s%s", green(oneLine(name)), oneLine(rest))
		if description != "" {
			say(os.Stdout, "      %s", faint(summary(description)))
		}
	}
	heading("Tools", len(server.Tools))
	for i, tool := range server.Tools {
		name := a.toolName(s, server, &server.Tools[i])
		if tool.Enabled {
			line(name, "("+signature(parametersOf(tool.Spec()))+")", tool.Description)
		} else {
			line(name, "", "It is switched off, or denied by a rule.")
		}
	}
	resources := slices.Concat(server.Lists.Resources, server.Lists.Templates)
	heading("Resources", len(resources))
	for _, raw := range resources {
		uri := cmp.Or(rawjson.Text(raw, "uri"), rawjson.Text(raw, "uriTemplate"))
		line(uri, "", cmp.Or(rawjson.Text(raw, "description"), rawjson.Text(raw, "name")))
	}
	heading("Prompts", len(server.Lists.Prompts))
	for _, raw := range server.Lists.Prompts {
		var names []string
		for _, argument := range itemsOf(rawjson.Member(raw, "arguments")) {
			names = append(names, rawjson.Text(argument, "name"))
			if string(rawjson.Member(argument, "required")) != "true" {
				names[len(names)-1] += "?"
			}
		}
		line(rawjson.Text(raw, "name"), "("+strings.Join(names, ", ")+")", rawjson.Text(raw, "description"))
	}
}

func (a *app) describeTool(s *hub.Snapshot, server *hub.Server, tool *hub.Tool) error {
	if a.json {
		return printJSON(tool.Raw)
	}
	name := a.toolName(s, server, tool)
	say(os.Stdout, "%s\n\n%s", bold(oneLine(name)), strings.TrimSpace(tool.Description))
	example := "roo-mcp-sidecar call " + name
	if a.adhoc != "" {
		example += " --adhoc …"
	}
	for _, p := range parametersOf(tool.Spec()) {
		head, kind, _ := strings.Cut(p.String(), ": ")
		if p.schema.Default != nil {
			kind += " = " + string(p.schema.Default)
		}
		say(os.Stdout, "\n  %s: %s", green(oneLine(head)), oneLine(kind))
		if p.schema.Description != "" {
			say(os.Stdout, "%s", indented(indented(indented(strings.TrimSpace(p.schema.Description)))))
		}
		if p.required {
			example += " " + p.name + "=…"
		}
	}
	access := "It needs your approval, or --yes."
	switch {
	case !tool.Enabled:
		access = "It is switched off, or denied by a rule."
	case tool.AutoApproved:
		access = "It runs without approval."
	case tool.Ruled == "depends":
		access = "Rules decide by its arguments: see call --explain."
	}
	say(os.Stdout, "\n%s\n%s", access, faint(oneLine(example)))
	return nil
}
