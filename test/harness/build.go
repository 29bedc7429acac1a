package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/gofrs/flock"
)

// The programs that Main has built. Other test packages run the same files, so no test may change them.
var Binary, FakeServer string

// Main is a package's TestMain. Under -race the sidecar is built with it too.
func Main(m *testing.M) {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	Binary = build("./cmd/roo-mcp-sidecar", race)
	FakeServer = build("./test/fakeserver", false)
	m.Run()
}

// MainInProcess is Main for a package that runs the sidecar in its own process.
func MainInProcess(m *testing.M) {
	os.Setenv("ROO_MCP_KEYCHAIN", "off")
	FakeServer = build("./test/fakeserver", false)
	m.Run()
}

// build returns the path of a program that is up to date with the source. Every test package builds to the same
// path, one at a time. The go command compares the build ID of the file that is there with that of the source,
// so only the first package after a change compiles and links.
func build(pkg string, race bool) string {
	dir := filepath.Join(Root(), "test", "artifacts", "bin")
	if race {
		dir = filepath.Join(dir, "race")
	}
	program := filepath.Join(dir, filepath.Base(pkg))
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		panic(err)
	}
	lock := flock.New(program + ".lock")
	if err := lock.Lock(); err != nil {
		panic(err)
	}
	defer lock.Close()

	// Without version control information, a commit or a new file does not make the program out of date.
	cmd := exec.Command("go", "build", "-buildvcs=false", fmt.Sprintf("-race=%t", race), "-o", program, pkg)
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, out))
	}
	return program
}
