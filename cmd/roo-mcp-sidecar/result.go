package main

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt"
)

var (
	controls  = regexp.MustCompile(`[^\P{Cc}\t\n\r]+`)
	callExits = map[api.Status]error{
		api.StatusError:   exitFailed,
		api.StatusDenied:  exitDenied,
		api.StatusInvalid: exitInvalid,
	}
)

// resultOutput is how a result is to be printed.
type resultOutput struct {
	whole, raw bool
	save       string
}

func outputFlags(command *cobra.Command, fromServer bool) *resultOutput {
	o, flags := &resultOutput{}, command.Flags()
	flags.BoolVar(&o.whole, "whole", false, "do not cut a long result on a terminal")
	if fromServer {
		flags.BoolVar(&o.raw, "raw", false, "print the server's own result, as JSON")
		flags.StringVar(&o.save, "save", "", "write images and other binary content as files in this `folder`")
	}
	return o
}

func (o *resultOutput) isWhole() bool { return o.whole || o.raw || !isTerminal(os.Stdout) }

// printResult returns the command's exit.
func (a *app) printResult(r *api.Result, o *resultOutput) (err error) {
	if r.OutputFile != "" {
		say(os.Stderr, "The result was cut. All of it is in %s; --whole prints it uncut.", r.OutputFile)
	}
	if o.save != "" {
		if err := saveBinary(r.Raw, o.save); err != nil {
			return err
		}
	} else if len(r.Images) > 0 && !a.json && !o.raw {
		say(os.Stderr, "Images in the result: %d. Use --save FOLDER to get them.", len(r.Images))
	}
	switch {
	case o.raw && json.Valid(r.Raw):
		err = printJSON(r.Raw)
	case a.json:
		err = printJSON(r)
	case r.Status == api.StatusCompleted:
		err = printText(os.Stdout, r.Text)
	case r.Summary != "":
		complain("%s", r.Summary)
	default:
		err = printText(os.Stderr, r.Text)
	}
	return cmp.Or(err, callExits[r.Status])
}

func printText(to *os.File, text string) error {
	if isTerminal(to) {
		text = api.Visible(text)
	} else {
		// A pipe keeps line ends and joiners, but it may still lead to a terminal.
		text = controls.ReplaceAllStringFunc(text, api.Visible)
	}
	_, err := fmt.Fprintln(to, text)
	return err
}

// saveBinary writes each binary part of a result as the server sent it, and overwrites nothing.
func saveBinary(raw json.RawMessage, folder string) error {
	type part struct{ MIMEType, Data, Blob string }
	var result struct {
		Contents []part
		Content  []struct {
			part
			Resource part
		}
	}
	_ = json.Unmarshal(raw, &result) // a mistyped part costs only itself
	parts := result.Contents
	for _, block := range result.Content {
		parts = append(parts, block.part, block.Resource)
	}
	parts = slices.DeleteFunc(parts, func(p part) bool { return p.Data+p.Blob == "" })
	if len(parts) == 0 && raw != nil {
		say(os.Stderr, "The result has no binary content to save.")
	}
	n := 0
	for _, p := range parts {
		content, err := base64.StdEncoding.DecodeString(p.Data + p.Blob)
		if err := cmp.Or(err, os.MkdirAll(folder, 0o755)); err != nil {
			return fmt.Errorf("cannot save the result: %w", err)
		}
		var file *os.File
		for err = fs.ErrExist; errors.Is(err, fs.ErrExist); {
			n++
			name := filepath.Join(folder, fmt.Sprintf("result-%d.%s", n, prompt.Extension(p.MIMEType)))
			file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		}
		if err != nil {
			return err
		}
		_, err = file.Write(content)
		if err := cmp.Or(err, file.Close()); err != nil {
			return err
		}
		say(os.Stderr, "Saved %s", file.Name())
	}
	return nil
}
