package proc

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"roo-mcp-sidecar/hub/internal/config"
)

const onWindows = runtime.GOOS == "windows"

// parentMarker tells a descendant that a sidecar is above it, so that a
// gateway listed in its own config does not start itself without end.
const parentMarker = "ROO_MCP_SIDECAR_PARENT"

// IsChild reports whether this process descends from one that Start began.
func IsChild() bool { return os.Getenv(parentMarker) != "" }

// NetworkVariables are the settings for proxies and certificates.
var NetworkVariables = strings.Fields(`HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NODE_USE_ENV_PROXY
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS NODE_USE_SYSTEM_CA REQUESTS_CA_BUNDLE CURL_CA_BUNDLE UV_NATIVE_TLS`)

// inherited names the variables that a child gets from us, in any letter case.
// It is a list and not a filter because no filter can recognise every secret.
var inherited = slices.Concat(
	// The account and its folders.
	strings.Fields(`HOME LOGNAME PATH SHELL TERM USER TMPDIR TMP TEMP
		XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_RUNTIME_DIR`),
	// Locale.
	strings.Fields(`LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME TZ`),
	NetworkVariables,
	// Where package managers fetch from and keep their files, and what version managers have chosen.
	strings.Fields(`NPM_CONFIG_REGISTRY NPM_CONFIG_USERCONFIG NPM_CONFIG_GLOBALCONFIG NPM_CONFIG_CACHE NPM_CONFIG_PREFIX
		NPM_CONFIG_CAFILE NPM_CONFIG_STRICT_SSL NPM_CONFIG_PROXY NPM_CONFIG_HTTPS_PROXY NPM_CONFIG_NOPROXY
		NPM_CONFIG_IGNORE_SCRIPTS NPM_CONFIG_OFFLINE NPM_CONFIG_PREFER_OFFLINE NPM_CONFIG_BEFORE NPM_CONFIG_MIN_RELEASE_AGE
		PNPM_HOME PNPM_CONFIG_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_HOME COREPACK_NPM_REGISTRY BUN_INSTALL
		BUN_CONFIG_REGISTRY DENO_DIR PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_CONFIG_FILE PIP_CERT PIPX_HOME
		UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_CONFIG_FILE UV_CACHE_DIR UV_TOOL_DIR UV_OFFLINE
		UV_PYTHON UV_PYTHON_INSTALL_DIR UV_EXCLUDE_NEWER GOPROXY GOPRIVATE GOPATH CARGO_HOME RUSTUP_HOME JAVA_HOME DOTNET_ROOT
		NVM_DIR FNM_DIR VOLTA_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR MISE_CONFIG_DIR PYENV_ROOT PYENV_VERSION
		NODENV_ROOT NODENV_VERSION PLAYWRIGHT_BROWSERS_PATH`),
	// The display, for servers that drive a browser.
	strings.Fields(`DISPLAY WAYLAND_DISPLAY XAUTHORITY`),
	// Docker.
	strings.Fields(`DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS_VERIFY`),
	// Windows.
	strings.Fields(`ALLUSERSPROFILE APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA NUMBER_OF_PROCESSORS OS PATHEXT
		PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432
		SYSTEMDRIVE SYSTEMROOT USERNAME USERPROFILE WINDIR`),
)

var scopedRegistry = regexp.MustCompile(`(?i)^npm_config_@[\w.-]+:registry$`)

// Inherited returns what this process passes on to the servers started for it.
func Inherited() *config.Inherited { return inheritedFrom(os.Environ()) }

func inheritedFrom(parent []string) *config.Inherited {
	var in config.Inherited
	for _, pair := range parent {
		switch name, value, _ := strings.Cut(pair, "="); {
		case name == "" || strings.HasPrefix(value, "()"): // a drive's folder, or a shell function
		case slices.Contains(inherited, strings.ToUpper(name)), scopedRegistry.MatchString(name):
			in.Passed = append(in.Passed, pair)
		default:
			in.Withheld = append(in.Withheld, name)
		}
	}
	return &in
}

// childEnvironment lays own over passed. With foldCase, as on Windows, Path and
// PATH are one variable.
func childEnvironment(passed []string, own map[string]string, foldCase bool) map[string]string {
	env := map[string]string{}
	set := func(name, value string) {
		if foldCase && slices.Contains(inherited, strings.ToUpper(name)) {
			name = strings.ToUpper(name)
		}
		env[name] = value
	}
	for _, pair := range passed {
		name, value, _ := strings.Cut(pair, "=")
		set(name, value)
	}
	if foldCase {
		// Else cmd.exe, as in npm's shims, would run a node.cmd from the workspace.
		env["NoDefaultCurrentDirectoryInExePath"] = "1"
		dirs := slices.DeleteFunc(strings.Split(env["PATH"], ";"), func(dir string) bool { return dir == "." })
		env["PATH"] = strings.Join(dirs, ";")
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		set(name, own[name])
	}
	env[parentMarker] = "1"
	return env
}

// Environ returns the program's variables as NAME=value.
func (p Program) Environ() []string {
	pairs := make([]string, 0, len(p.Env))
	for name, value := range p.Env {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}

// Proxy returns the proxy that the program's variables name for a request, or nil.
func (p Program) Proxy(request *http.Request) (*url.URL, error) {
	get := func(name string) string { return cmp.Or(p.Env[strings.ToLower(name)], p.Env[name]) }
	proxies := httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
	return proxies.ProxyFunc()(request.URL)
}
