package main

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestEveryCommandAndFlagIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	sections := map[string]string{}
	for section := range strings.SplitSeq(strings.ReplaceAll(string(page), "\r\n", "\n"), "\n## ") {
		heading, body, _ := strings.Cut(section, "\n")
		sections[heading] = body
	}
	var check func(command *cobra.Command, heading string)
	check = func(command *cobra.Command, heading string) {
		body := sections[heading]
		if command.HasParent() && !strings.Contains(body, command.CommandPath()) {
			t.Errorf("section %q of docs/cli.md does not show `%s`", heading, command.CommandPath())
		}
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !strings.Contains(body, "`--"+flag.Name+"`") && !strings.Contains(body, "`--"+flag.Name+" ") {
				t.Errorf("section %q of docs/cli.md lacks --%s", heading, flag.Name)
			}
		})
		for _, child := range command.Commands() {
			check(child, strings.Fields(child.CommandPath())[1])
		}
	}
	check(new(app).root(), "Flags for every command")
}
