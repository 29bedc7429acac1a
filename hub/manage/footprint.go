package manage

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// footprints returns a function that gives the processes in a tree and their
// resident memory. It gives zeros on a system without ps.
func footprints(ctx context.Context) func(root int) (processes, bytes int) {
	table, _ := exec.CommandContext(ctx, "ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss=").Output()
	children, resident := map[int][]int{}, map[int]int{}
	for line := range strings.Lines(string(table)) {
		var pid, parent, kibibytes int
		if _, err := fmt.Sscan(line, &pid, &parent, &kibibytes); err == nil && pid != parent {
			children[parent], resident[pid] = append(children[parent], pid), kibibytes<<10
		}
	}
	return func(root int) (processes, bytes int) {
		for tree := []int{root}; len(tree) > 0 && resident[root] > 0; tree = append(tree[1:], children[tree[0]]...) {
			processes, bytes = processes+1, bytes+resident[tree[0]]
		}
		return processes, bytes
	}
}
