package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Only the text between these markers is rewritten.
const figuresBegin, figuresEnd = "<!-- figures: written by make bench -->", "<!-- end of figures -->"

// row is one line of the tables: a result on one network.
type row struct {
	result
	workload workload
	network  string
}

func (r row) getSeries(implementation string) series { return r.findSeries(implementation, r.network) }

func (r row) formatLabel() string {
	label := r.workload.formatLabel(r.Size)
	if r.CLI != "Terraform" {
		label += ", " + r.CLI
	}
	if r.network == remote {
		label += ", 30 ms round trip"
	}
	return label
}

func writeReport(resultsDir, page string) error {
	rows, err := loadRows(resultsDir)
	if err != nil || len(rows) == 0 {
		return err
	}
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(text), figuresBegin)
	_, after, ok := strings.Cut(rest, figuresEnd)
	if !ok {
		return fmt.Errorf("%s does not contain the markers %s and %s", page, figuresBegin, figuresEnd)
	}
	chartFile := strings.TrimSuffix(page, ".md") + ".svg"
	return errors.Join(
		os.WriteFile(page, []byte(before+figuresBegin+renderFigures(rows, filepath.Base(chartFile))+"\n"+figuresEnd+after), 0o644),
		os.WriteFile(chartFile, []byte(renderChart(rows)), 0o644),
	)
}

func loadRows(dir string) (rows []row, err error) {
	files, err := filepath.Glob(filepath.Join(dir, "*.json"))
	if err != nil {
		return nil, err
	}
	results := make([]result, len(files))
	for i, file := range files {
		if results[i], err = loadResult(file); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Or(a.Size-b.Size, cmp.Compare(b.CLI, a.CLI)) })
	for _, w := range listWorkloads() {
		for _, r := range results {
			for _, network := range []string{loopback, remote} {
				if r.Workload == w.name && len(r.findSeries(tiphys, network).Runs) > 0 {
					rows = append(rows, row{result: r, workload: w, network: network})
				}
			}
		}
	}
	return rows, nil
}

// table collects a Markdown table, which is omitted when it has no rows.
type table struct {
	title, header string
	lines         []string
}

func (t *table) addRow(cells ...string) {
	t.lines = append(t.lines, "| "+strings.Join(cells, " | ")+" |\n")
}

func (t *table) String() string {
	if len(t.lines) == 0 {
		return ""
	}
	separator := strings.Repeat("|---", strings.Count(t.header, "|")+1)
	return fmt.Sprintf("\n### %s\n\n| %s |\n%s|\n%s", t.title, t.header, separator, strings.Join(t.lines, ""))
}

func renderFigures(rows []row, chartFile string) string {
	const timeHeader = "Workload | Peer | Tiphys | Baseline | Speedup | Minimum speedup | Runs"
	durationTables := map[string]*table{
		"main":     {title: "Main workloads", header: timeHeader},
		"features": {title: "Other features", header: timeHeader},
	}
	coreMode := &table{title: "Core mode", header: "Workload | Peer, through the API server | Tiphys, core mode | Speedup | Minimum speedup"}
	usageTable := &table{title: "Resource usage of all steps, peer / Tiphys", header: "Workload | Provider CPU seconds | Peak MB | Requests | CLI CPU seconds"}
	environments, hasUsageRow, sizes := map[string]bool{}, map[string]bool{}, map[string][]string{}

	for _, r := range rows {
		tiphysSeries, peerSeries := r.getSeries(tiphys), r.getSeries(peer)
		mean, minimum := computeSpeedup(tiphysSeries, peerSeries)
		durationTables[r.workload.getGroup()].addRow(r.formatLabel(), peerSeries.formatDurations(), tiphysSeries.formatDurations(),
			r.getSeries(baseline).formatDurations(), formatRatio(mean), formatRatio(minimum), fmt.Sprint(len(tiphysSeries.Runs)))
		if coreSeries := r.getSeries(core); len(coreSeries.Runs) > 0 {
			mean, minimum := computeSpeedup(coreSeries, peerSeries)
			coreMode.addRow(r.formatLabel(), peerSeries.formatDurations(), coreSeries.formatDurations(), formatRatio(mean), formatRatio(minimum))
		}
		if label := r.workload.formatLabel(r.Size); r.network == loopback && !hasUsageRow[label] { // one CLI is enough
			hasUsageRow[label] = true
			formatPair := func(format string, combine func([]float64) float64, getMetric func(sample) float64) string {
				cells := []string{"-", "-"}
				for i, s := range []series{peerSeries, tiphysSeries} {
					if len(s.Runs) > 0 {
						cells[i] = fmt.Sprintf(format, combine(s.computeMedians(getMetric)))
					}
				}
				return strings.Join(cells, " / ")
			}
			usageTable.addRow(r.formatLabel(),
				formatPair("%.2f", sumValues, func(s sample) float64 { return s.CPU }),
				formatPair("%.0f", slices.Max, func(s sample) float64 { return s.Megabytes }),
				formatPair("%.0f", sumValues, func(s sample) float64 { return float64(s.Requests) }),
				formatPair("%.2f", sumValues, func(s sample) float64 { return s.CLICPU }))
		}
		environments[r.Environment] = true
		if peerSeries.BinarySize > 0 {
			sizes[r.workload.getProvider()] = []string{r.workload.getProvider(), fmt.Sprint(peerSeries.BinarySize / 1e6), fmt.Sprint(tiphysSeries.BinarySize / 1e6)}
		}
	}

	binaries := &table{title: "Binaries", header: "Provider | Peer, MB | Tiphys, MB"}
	for _, provider := range slices.Sorted(maps.Keys(sizes)) {
		binaries.addRow(sizes[provider]...)
	}
	return fmt.Sprintf("\n\n![Speedup of Tiphys over the peer](%s)\n\nMeasured with %s.\n%s%s%s%s%s", chartFile,
		strings.Join(slices.Sorted(maps.Keys(environments)), "; and with "), durationTables["main"], coreMode, durationTables["features"], usageTable, binaries)
}

func formatRatio(ratio float64) string {
	if ratio == 0 {
		return ""
	}
	return fmt.Sprintf("%.1fx", ratio)
}

func sumValues(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}
