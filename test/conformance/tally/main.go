// Command tally runs each required client scenario of the conformance suite
// and counts those that pass.
//
// It is stricter than the suite's own --requirements mode: a scenario fails if
// it ran no check, or if the driver failed. Scenarios run one at a time because
// some of them measure delays.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	suite   = flag.String("suite", "", "the folder of the conformance package")
	results = flag.String("results", "", "where each scenario's checks are written")
)

var required = []struct {
	revision  string
	scenarios int
}{{"2025-11-25", 18}, {"2026-07-28", 32}}

// extensions are the optional scenarios that are run for each revision too.
var extensions = []string{"auth/client-credentials-basic", "auth/client-credentials-jwt"}

func main() {
	log.SetFlags(0)
	flag.Parse()
	var tally []string
	failed := false
	for _, set := range required {
		scenarios, err := requiredBy(set.revision)
		if err != nil || len(scenarios) != set.scenarios {
			log.Fatalf("%s should require %d scenarios; found %d (%v)",
				set.revision, set.scenarios, len(scenarios), err)
		}
		ran, passed := 0, 0
		for _, scenario := range append(scenarios, extensions...) {
			name := set.revision + " " + scenario
			if slices.ContainsFunc(flag.Args(), func(word string) bool { return !strings.Contains(name, word) }) {
				continue
			}
			ran++
			if checks, err := run(set.revision, scenario); err != nil {
				fmt.Printf("FAIL %s: %v\n", name, err)
			} else {
				fmt.Printf("ok   %s (checks passed: %d)\n", name, checks)
				passed++
			}
		}
		if ran > 0 {
			tally = append(tally, fmt.Sprintf("%d/%d for %s", passed, ran, set.revision))
		}
		failed = failed || passed < ran
	}
	if len(tally) == 0 {
		log.Fatalf("no scenario matches %q", flag.Args())
	}
	fmt.Println("conformance:", strings.Join(tally, ", "))
	if failed {
		os.Exit(1)
	}
}

func requiredBy(revision string) ([]string, error) {
	text, err := os.ReadFile(filepath.Join(*suite, "requirements", revision+".yaml"))
	if err != nil {
		return nil, err
	}
	var requirements struct{ Client []string }
	err = yaml.Unmarshal(text, &requirements)
	return requirements.Client, err
}

// run returns how many of the scenario's checks passed.
func run(revision, scenario string) (int, error) {
	dir := filepath.Join(*results, revision, strings.ReplaceAll(scenario, "/", "-"))
	if err := os.RemoveAll(dir); err != nil {
		return 0, err
	}
	output, err := exec.Command("node", filepath.Join(*suite, "dist", "index.js"), "client", "--command", "driver",
		"--scenario", scenario, "--spec-version", revision, "--force", "--output-dir", dir).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%w\n%s", err, output)
	}
	_, saved, _ := strings.Cut(string(output), "Results saved to ")
	saved, _, _ = strings.Cut(saved, "\n")

	// Where the client should refuse a server, the suite excuses any exit code.
	// The driver speaks on stderr only when it could not do its part.
	if complaint, _ := os.ReadFile(filepath.Join(saved, "stderr.txt")); len(complaint) > 0 {
		return 0, fmt.Errorf("the driver failed: %s", complaint)
	}
	return countPassed(filepath.Join(saved, "checks.json"))
}

func countPassed(path string) (passed int, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	var checks []struct{ ID, Status string }
	if err := json.Unmarshal(text, &checks); err != nil {
		return 0, err
	}
	for _, check := range checks {
		// The suite adds the wire-schema checks to every scenario.
		if check.Status == "SUCCESS" && !strings.HasPrefix(check.ID, "wire-schema-") {
			passed++
		}
	}
	if passed == 0 {
		return 0, errors.New("it ran no check")
	}
	return passed, nil
}
