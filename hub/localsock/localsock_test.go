package localsock

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestAListenerIsReachedWhateverThePathsLength(t *testing.T) {
	for _, state := range []string{t.TempDir(), filepath.Join(t.TempDir(), strings.Repeat("long", 40))} {
		replaced, err := Listen(state, "pool-a")
		if err != nil {
			t.Fatal(err)
		}
		listener, err := Listen(state, "pool-a")
		if err != nil {
			t.Fatal(err)
		}
		replaced.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_, _ = conn.Write([]byte("hello"))
				conn.Close()
			}
		}()
		conn, err := Dial(t.Context(), state, "pool-a")
		if err != nil {
			t.Fatal(err)
		}
		if heard, _ := io.ReadAll(conn); string(heard) != "hello" {
			t.Errorf("heard %q", heard)
		}
		conn.Close()
		info, err := os.Stat(Path(state, ""))
		if err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
			t.Errorf("the folder is not private: %v, %v", info, err)
		}
		if names := Names(state, "pool-"); !slices.Equal(names, []string{"pool-a"}) {
			t.Errorf("names = %q", names)
		}
		listener.Close()
		if names := Names(state, ""); names != nil {
			t.Errorf("after closing, names = %q", names)
		}
	}
}
