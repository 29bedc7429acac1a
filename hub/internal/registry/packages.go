package registry

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
)

// A runner fetches and starts one kind of package.
type runner struct {
	command, alternative string
	options              []string
	// A package from anywhere but usualHost needs sourceFlag.
	usualHost, sourceFlag string
}

var runners = map[string]runner{
	"npm":   {"npx", "bunx", []string{"-y"}, "npmjs.org", "--registry"},
	"pypi":  {"uvx", "", nil, "pypi.org", "--default-index"},
	"nuget": {"dnx", "", []string{"--yes"}, "nuget.org", "--source"},
	"oci":   {"docker", "podman", []string{"run", "-i", "--rm"}, "docker.io", ""},
}

func (p pack) entry(b *builder) (config.Entry, error) {
	r, known := runners[p.RegistryType]
	switch {
	case !known:
		return config.Entry{}, errors.New("this kind of package must be installed by hand")
	case p.Transport.Type != config.Stdio:
		return config.Entry{}, errors.New("it serves HTTP, so start it yourself and add its address")
	}
	pinned, err := p.pinned()
	if err != nil {
		return config.Entry{}, err
	}
	entry := config.Entry{Command: r.command, Args: slices.Clone(r.options)}
	if p.RuntimeHint != "" && p.RuntimeHint == r.alternative {
		entry.Command = r.alternative
	}
	if host := strings.TrimRight(p.RegistryBaseURL, "/"); host != "" && !strings.Contains(host, r.usualHost) {
		if r.sourceFlag != "" {
			entry.Args = append(entry.Args, r.sourceFlag, host)
		} else if _, host, _ = strings.Cut(host, "://"); !strings.HasPrefix(pinned, host) {
			pinned = host + "/" + pinned
		}
	}
	var own []string
	for _, f := range p.RuntimeArguments {
		words := b.arguments([]field{f})
		if p.RegistryType == "npm" && len(words) > 0 && isServersFlag(words[0]) {
			own = append(own, words...)
			continue
		}
		// Some listings repeat the runner's usual options, or the package.
		entry.Args = append(entry.Args, slices.DeleteFunc(words, func(word string) bool {
			isImage := p.RegistryType == "oci" && untagged(word) == untagged(p.Identifier)
			return isImage || slices.Contains(r.options, word)
		})...)
	}
	entry.Env = b.table(p.EnvironmentVariables)
	if p.RegistryType == "oci" {
		for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
			entry.Args = append(entry.Args, "-e", name)
		}
	}
	if entry.Args, err = p.withPackage(entry.Args, pinned); err != nil {
		return config.Entry{}, err
	}
	own = append(b.arguments(p.PackageArguments), own...)
	if p.RegistryType == "nuget" && len(own) > 0 {
		entry.Args = append(entry.Args, "--")
	}
	entry.Args = append(entry.Args, own...)
	return entry, nil
}

func untagged(image string) string { return imageTag.ReplaceAllString(image, "") }

// requirement matches a Python package with its extras, and any version.
var requirement = regexp.MustCompile(`^([\w.-]+)(\[[\w, .-]*\])?(?:[=<>~!@][\w=<>~!.,*]*)?$`)

// withPackage puts the pinned package where the runner's arguments name it, or else after them.
func (p pack) withPackage(args []string, pinned string) ([]string, error) {
	if from := slices.Index(args, "--from") + 1; p.RegistryType == "pypi" && from > 0 && from < len(args) {
		m := requirement.FindStringSubmatch(args[from])
		if m == nil || m[1] != p.Identifier {
			return nil, errors.New("it runs another package than the one that it lists")
		}
		args[from] = m[1] + m[2] + "==" + p.Version
		if slices.ContainsFunc(p.RuntimeArguments, func(f field) bool { return f.Type != "named" }) &&
			from < len(args)-1 {
			return args, nil // the program is named
		}
		return append(args, p.Identifier), nil
	}
	if i := slices.Index(args, p.Identifier); i >= 0 {
		args[i] = pinned
		return args, nil
	}
	return append(args, pinned), nil
}

// pinned names the package at its exact version.
func (p pack) pinned() (string, error) {
	exact := exactVersion.MatchString(p.Version) && !strings.HasSuffix(p.Version, ".x")
	image := strings.TrimSuffix(p.Identifier, ":latest")
	switch {
	case !packageName.MatchString(p.Identifier):
		return "", errors.New("its package's name is malformed")
	case p.RegistryType == "oci" && imageTag.MatchString(image):
		return image, nil
	case !exact:
		return "", errors.New("it names no exact version")
	case p.RegistryType == "oci":
		return image + ":" + p.Version, nil
	case p.RegistryType == "pypi":
		return p.Identifier + "==" + p.Version, nil
	}
	return p.Identifier + "@" + p.Version, nil
}

func detailsOf(e config.Entry) (details []string) {
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		details = append(details, "Sets "+name+"="+e.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		details = append(details, "Sends the header "+name+": "+e.Headers[name])
	}
	return details
}

var npxFlags = strings.Fields(`-y --yes -p --package -q --quiet --silent --loglevel --registry --cache --node-options
	--bun --no-install --ignore-scripts --offline --prefer-offline --prefer-online --legacy-peer-deps`)

// isServersFlag recognises a flag that is filed under the runtime's arguments by mistake.
// npx would swallow it silently.
func isServersFlag(word string) bool {
	name, _, _ := strings.Cut(word, "=")
	return strings.HasPrefix(name, "-") && !slices.Contains(npxFlags, name)
}
