//go:build linux

package launch

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"roo-mcp-sidecar/test/harness"
)

const packageName = "@acme/memory"

// A registry offers one package: the real memory server, which keeps its data
// beside its code, bundled so that it needs no other.
type registry struct {
	*httptest.Server
	t           *testing.T
	interpreter string // in the #! line of the releases that are published from here on

	mu        sync.Mutex
	token     string // if set, the package is private
	latest    string
	versions  M
	tarballs  map[string][]byte
	downloads int
	npmAsked  int
}

var bundle struct {
	sync.Once
	code []byte
	err  error
}

// newRegistry also makes it the one in the user's npm config.
func newRegistry(t *testing.T, w *harness.World) *registry {
	source := realServer(t, "memory")
	bundle.Do(func() {
		esbuild := filepath.Join(harness.Root(), "node_modules", ".bin", "esbuild")
		cmd := exec.Command(esbuild, source, "--bundle", "--minify", "--format=esm", "--platform=node")
		bundle.code, bundle.err = cmd.Output()
	})
	must(t, bundle.err)
	r := &registry{t: t, interpreter: "node", versions: M{}, tarballs: map[string][]byte{}}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	w.Write(filepath.Join(w.Home, ".npmrc"),
		"registry="+r.URL+"\nfetch-retries=0\nupdate-notifier=false\naudit=false\n")
	return r
}

// publish adds a release that says on stderr which it is, and where.
func (r *registry) publish(version, postinstall string) {
	manifest := M{"name": packageName, "version": version, "type": "module", "bin": M{"mcp-memory": "dist/index.js"}}
	if postinstall != "" {
		manifest["scripts"], manifest["hasInstallScript"] = M{"postinstall": postinstall}, true
	}
	const announce = "\nconsole.error('release %s from', import.meta.url, 'with', JSON.stringify(process.argv.slice(2)))"
	code := strings.Replace(string(bundle.code), "#!/usr/bin/env node", "#!/usr/bin/env "+r.interpreter, 1)
	var tarball bytes.Buffer
	zipped := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(zipped)
	for name, content := range map[string]string{
		"package.json":          harness.JSON(manifest),
		"only-in-" + version:    "",
		"dist/index.js":         code + fmt.Sprintf(announce, version),
		"dist/shipped-data.txt": "as shipped in " + version,
	} {
		must(r.t, archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(content))}))
		_, _ = archive.Write([]byte(content))
	}
	archive.Close()
	zipped.Close()

	r.mu.Lock()
	defer r.mu.Unlock()
	path := "/" + packageName + "/-/memory-" + version + ".tgz"
	manifest["dist"] = M{"tarball": r.URL + path, "shasum": fmt.Sprintf("%x", sha1.Sum(tarball.Bytes()))}
	r.latest, r.versions[version], r.tarballs[path] = version, manifest, tarball.Bytes()
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if strings.HasPrefix(request.UserAgent(), "npm/") {
		r.npmAsked++
	}
	switch tarball := r.tarballs[request.URL.Path]; {
	case r.token != "" && request.Header.Get("Authorization") != "Bearer "+r.token:
		w.WriteHeader(http.StatusUnauthorized)
	case tarball != nil:
		r.downloads++
		_, _ = w.Write(tarball)
	case request.URL.Path == "/"+packageName:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, harness.JSON(M{"name": packageName, "dist-tags": M{"latest": r.latest}, "versions": r.versions}))
	default:
		http.NotFound(w, request)
	}
}

func (r *registry) counts() (downloads, npmAsked int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.downloads, r.npmAsked
}
