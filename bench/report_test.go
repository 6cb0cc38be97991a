package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReportCombinesSeparateRuns(t *testing.T) {
	dir := t.TempDir()
	page := filepath.Join(dir, "page.md")
	newRun := func(first, second float64) []sample {
		return []sample{{Seconds: first, CPU: 1, CLICPU: first, Megabytes: 10 * first, Requests: 3}, {Seconds: second, CPU: 1, Requests: 4}}
	}
	saveRuns := func(implementation string, runs ...[]sample) error {
		return result{Workload: "projects", Size: 5, CLI: "Terraform", Series: []series{{Implementation: implementation, Network: loopback, Runs: runs}}}.save(dir)
	}
	for _, err := range []error{
		os.WriteFile(page, []byte("above\n"+figuresBegin+"outdated"+figuresEnd+"\nbelow"), 0o600),
		saveRuns(tiphys, newRun(50, 50)),
		saveRuns("floor", newRun(0.5, 0.25)), // the name in stored results
		saveRuns(peer, newRun(2, 16)),
		saveRuns(tiphys, newRun(1, 2), newRun(9, 9), newRun(1, 1)), // replaces the first
		writeReport(dir, page),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}

	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	for _, expected := range []string{
		"above\n", "\nbelow", "| Workload | Peer | Tiphys | Baseline | Speedup | Minimum speedup | Runs |",
		"| 5 projects | 2.00 / 16.00 | 1.00 / 2.00 | 0.50 / 0.25 | 4.0x | 2.0x | 3 |",
		"| 5 projects | 2.00 / 2.00 | 20 / 10 | 7 / 7 | 2.00 / 1.00 |",
	} {
		if !strings.Contains(string(text), expected) || strings.Contains(string(text), "outdated") {
			t.Errorf("expected %q, and no old figures, in:\n%s", expected, text)
		}
	}
	chart, err := os.ReadFile(filepath.Join(dir, "page.svg"))
	if err != nil || xml.Unmarshal(chart, new(struct{})) != nil || !strings.Contains(string(chart), ">4.0x<") {
		t.Errorf("expected valid XML with a bar of 4.0x, got error %v and:\n%s", err, chart)
	}
}
