package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
)

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor [SERVER]",
		Short: "Check the config files and servers, and say what to do",
		Long: "Check the config files, start every server that may run, and say what to do about each problem.\n" +
			"Exits with 1 if a file cannot be read or an enabled server is not running.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeServer,
		PreRun:            func(_ *cobra.Command, args []string) { a.servers = append([]string(nil), args...) },
	}
	settle := waitFlag(command)
	command.RunE = a.withHub(hub.StartAll, func(ctx context.Context, h *hub.Hub, args []string) (err error) {
		if _, err := os.Stat(a.config); a.config != "" && err != nil {
			return fmt.Errorf("cannot check --config: %w", err)
		}
		only := cmp.Or(args...)
		if _, err := h.Snapshot().Find(api.ServerRef{Name: only}); only != "" && err != nil {
			return cmp.Or(unreadable(h.Snapshot()), err)
		}
		report := h.Diagnose(ctx, settle(ctx, h), only)
		if a.json {
			err = printJSON(report)
		} else {
			printReport(report)
		}
		if err == nil && !report.Healthy {
			return exitFailed
		}
		return err
	})
	return command
}

func printReport(r manage.Report) {
	say(os.Stdout, "roo-mcp-sidecar %s\nState: %s\nSecrets: %s", version, r.StateDir, r.Secrets)
	for _, section := range [][]manage.Finding{r.Files, r.Servers, r.Agents} {
		if len(section) > 0 {
			say(os.Stdout, "")
		}
		for _, finding := range section {
			mark := green("ok  ")
			if !finding.OK {
				mark = red("FAIL")
			}
			say(os.Stdout, "%s %s: %s", mark, oneLine(finding.Subject), finding.Summary)
			for _, advice := range finding.Advice {
				say(os.Stdout, "%s", indented(indented(advice)))
			}
		}
	}
	if r.Sharing != "" {
		say(os.Stdout, "\n%s", r.Sharing)
	}
}
