package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
	"roo-mcp-sidecar/prompt/rawjson"
)

func (a *app) logCommand() *cobra.Command {
	command := &cobra.Command{Use: "log", Short: "Show what every agent has called, oldest first", Args: cobra.NoArgs}
	var filter api.ActivityFilter
	flags := command.Flags()
	limit := flags.UintP("limit", "n", 0, "only the latest `N` calls")
	flags.StringVar(&filter.Agent, "agent", "", "only the calls of the agent of this `name`")
	flags.StringVar(&filter.Server, "server", "", "only the calls to the server of this `name`")
	flags.Func("since", "only the calls since a `time`, such as 30m, 7d or 2027-01-31", func(text string) (err error) {
		filter.Since, err = parseSince(text)
		return err
	})
	follow := flags.BoolP("follow", "f", false, "go on to show new calls")
	summarize := flags.Bool("summary", false, "add up the calls, and name the tools that nobody has used")
	command.MarkFlagsMutuallyExclusive("follow", "summary")
	command.RunE = a.withManager(func(ctx context.Context, m *manage.Manager, _ []string) error {
		first := true
		show := func(records []api.Activity) error {
			if first && *limit > 0 {
				records = records[max(0, len(records)-int(*limit)):]
			}
			defer func() { first = false }()
			switch {
			case *summarize:
				servers := m.Snapshot().Listed(nil)
				if filter.Server != "" {
					servers = m.Snapshot().Listed([]string{filter.Server})
				}
				return a.printSummary(manage.Summarize(records, servers))
			case a.json && *follow:
				return printJSONLines(records)
			case a.json:
				return printJSON(records)
			}
			return printActivity(records, first)
		}
		if *follow {
			return m.FollowActivity(ctx, filter, show)
		}
		records, err := m.Activity(filter)
		if err != nil {
			return err
		}
		return show(records)
	})
	return command
}

func parseSince(text string) (time.Time, error) {
	if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil && strings.HasSuffix(text, "d") {
		return time.Now().AddDate(0, 0, -days), nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04", time.RFC3339} {
		if moment, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, errors.New("write a duration such as 30m, 2h or 7d, or a date such as 2027-01-31")
}

func printJSONLines(records []api.Activity) error {
	for _, record := range records {
		if _, err := fmt.Println(api.Visible(string(rawjson.MustMarshal(record)))); err != nil {
			return err
		}
	}
	return nil
}

func printActivity(records []api.Activity, withHeading bool) error {
	var rows [][]string
	if withHeading {
		rows = append(rows, []string{
			"TIME", "AGENT", "WORKSPACE", "SERVER", "TOOL", "APPROVED BY", "OUTCOME", "MS", "TOKENS", "DETAILS",
		})
	}
	for _, r := range records {
		workspace := "-"
		if r.Workspace != "" {
			workspace = filepath.Base(r.Workspace)
		}
		rows = append(rows, cells(r.Time.Local().Format(time.DateTime), cmp.Or(r.Agent, "-"), workspace,
			cmp.Or(r.Server, "-"), r.Tool, cmp.Or(r.ApprovedBy, "-"), r.Outcome, r.DurationMs, r.Tokens,
			r.Rule+" "+summary(r.Arguments)))
	}
	return printTable(rows)
}

func (a *app) printSummary(s api.ActivitySummary) error {
	if a.json {
		return printJSON(s)
	}
	if err := cmp.Or(printUsage("AGENT", s.Agents), printUsage("SERVER", s.Servers)); err != nil {
		return err
	}
	if len(s.Unused) == 0 {
		return nil
	}
	rows := [][]string{{"UNUSED IN", "TOKENS IN EACH REQUEST", "TOOLS"}}
	for _, unused := range s.Unused {
		tools := strings.Join(unused.Tools, ", ")
		if unused.All {
			tools = fmt.Sprintf("all %d", len(unused.Tools))
		}
		rows = append(rows, []string{unused.Server, fmt.Sprint(unused.Tokens), tools})
	}
	return printTable(rows)
}

func printUsage(heading string, usage []api.Usage) error {
	rows := [][]string{{heading, "CALLS", "ERRORS", "DENIED", "TIME", "TOKENS"}}
	for _, u := range usage {
		took := time.Duration(u.DurationMs) * time.Millisecond
		rows = append(rows, cells(cmp.Or(u.Name, "-"), u.Calls, u.Errors, u.Denied, took, u.Tokens))
	}
	return printTable(append(rows, nil))
}
