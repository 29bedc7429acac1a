package npx

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/proc"
)

const (
	onWindows     = runtime.GOOS == "windows"
	progressPause = 2 * time.Second
)

// settings is what we need of npm's config. It is stored, so it holds no credentials.
type settings struct {
	Cache, Prefix string
	Files         []string // that npm read them from, besides the project's
	NodeOptions   string
	Listing       string // the package's address in its registry, if we may ask there ourselves
	Offline       bool
	Unusual       bool // npx would do something that we do not
}

// npm is the one beside npx. Its path is empty if there is none.
func (r *resolver) npm() proc.Program {
	npm := r.npx
	npm.Path = proc.InFolders("npm", filepath.Dir(r.npx.Path))
	return npm
}

func (r *resolver) readSettings(ctx context.Context) (settings, error) {
	npm := r.npm()
	if npm.Path == "" {
		return settings{Unusual: true}, nil
	}
	out, err := r.run(ctx, npm, nil, "config", "list", "--json", "--logs-max=0")
	_, fields, _ := strings.Cut("\n"+out, "\n{") // a wrapper of npm may print something first
	var all map[string]any
	if err != nil || json.Unmarshal([]byte("{"+fields), &all) != nil {
		return settings{}, fmt.Errorf("npm config %w", cmp.Or(err, errUnusual))
	}
	text := func(key string) string { value, _ := all[key].(string); return value }
	s := settings{
		Cache: text("cache"), Prefix: text("prefix"), Files: []string{text("userconfig"), text("globalconfig")},
		NodeOptions: text("node-options"), Offline: all["offline"] == true || all["prefer-offline"] == true,
	}
	_, hasExec := all["call"] // npx has been npm exec since npm 7
	s.Unusual = !hasExec || !filepath.IsAbs(s.Cache) || all["yes"] == false && !r.yes || all["bin-links"] == false ||
		all["global"] == true || text("script-shell") != "" || text("install-strategy") == "linked"
	scope, _, _ := strings.Cut(r.name, "/")
	registry, err := url.Parse(cmp.Or(text(scope+":registry"), text("registry")))
	usesProxy := slices.ContainsFunc([]string{"proxy", "https-proxy"}, func(key string) bool {
		value, shown := all[key] // one with a password is left out
		return !shown || value != nil && value != false
	})
	if err == nil && registry.Host != "" && registry.User == nil && !usesProxy {
		s.Listing = strings.TrimSuffix(registry.String(), "/") + "/" + strings.Replace(r.name, "/", "%2f", 1)
	}
	return s, nil
}

// execArgs have npx provide the package and then list its variables, with a command
// that every shell has built in.
func (r *resolver) execArgs(flags ...string) []string {
	flags = append(flags, "--no-audit", "--no-fund", "--cache="+r.cache(), "--package="+r.spec, "--call=set")
	if !onWindows {
		flags = append(flags, "--script-shell=/bin/sh") // not one from a node_modules
	}
	return flags
}

// ask runs npx without permission to install, and with a short timeout.
func (r *resolver) ask(ctx context.Context) (variables string, err error) {
	args := r.execArgs("--yes=false", "--loglevel=error", "--fetch-retries=0", "--fetch-timeout=10000")
	return r.run(ctx, r.npx, nil, args...)
}

// wouldInstall tells a refusal to install from a failure to reach the registry.
func wouldInstall(askErr error) bool {
	return askErr != nil && strings.Contains(askErr.Error(), " canceled")
}

// newerRelease returns the version that npm would install, if it is another. For a range, npm 11 names the same again.
func (r *resolver) newerRelease(askErr error, installed string) string {
	if !wouldInstall(askErr) {
		return ""
	}
	_, rest, named := strings.Cut(askErr.Error(), `"`+r.name+"@")
	switch version, _, _ := strings.Cut(rest, `"`); {
	case !named:
		return "a newer version"
	case version != installed:
		return version
	}
	return ""
}

func (r *resolver) download(ctx context.Context) error {
	npx, err := r.npx.WithLoginPath(ctx) // install scripts may need it
	if err != nil {
		return err
	}
	fetched, reported := 0, time.Now()
	reportProgress := func(line string) bool {
		if strings.HasPrefix(line, "npm http") && strings.Contains(line, ".tgz") {
			fetched++
		}
		if time.Since(reported) > progressPause {
			reported = time.Now()
			r.Log(LevelProgress, fmt.Sprintf("Installing %s: %d packages fetched so far.", r.spec, fetched))
		}
		return strings.HasPrefix(line, "npm http")
	}
	args := r.execArgs("--yes", "--loglevel=http", "--foreground-scripts") // or npx says nothing of a script that fails
	if _, err := r.run(ctx, npx, reportProgress, args...); err != nil {
		return fmt.Errorf("cannot install %s: npx %w", r.spec, err)
	}
	return nil
}

func (r *resolver) run(ctx context.Context, npm proc.Program, skip func(string) bool, args ...string) (string, error) {
	npm.Args = slices.Concat(args, r.flags, []string{"--no-update-notifier", "--no-color"})
	if r.lock != nil {
		// If we are killed, npm lives on for a moment, and must keep others out.
		npm.Files = []*os.File{r.lock}
	}
	process, err := r.Start(ctx, npm)
	if err != nil {
		return "", fmt.Errorf("did not start: %w", err)
	}
	return process.Finish(ctx, skip)
}
