package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// result is the stored measurement of one workload, at one size, with one CLI.
type result struct {
	Workload    string
	Size        int
	CLI         string
	Environment string `json:"Setting"`
	Series      []series
}

// series is one implementation's runs on one network.
type series struct {
	Implementation string `json:"Contender"`
	Network        string
	BinarySize     int64 `json:"Bytes"`
	Runs           [][]sample
	Failures       int
}

// sample is one step of one run. CPU and Megabytes measure only the provider.
type sample struct {
	Step         string
	Seconds, CPU float64
	CLICPU       float64 `json:"CLI"`
	Megabytes    float64
	Requests     int
}

// save writes r to dir. It keeps each stored series that r lacks, if that was measured
// in the same environment.
func (r result) save(dir string) error {
	file := filepath.Join(dir, fmt.Sprintf("%s-%d-%s.json", r.Workload, r.Size, strings.ToLower(r.CLI)))
	stored, err := loadResult(file)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for _, s := range stored.Series {
		if stored.Environment == r.Environment && r.findSeries(s.Implementation, s.Network).Implementation == "" {
			r.Series = append(r.Series, s)
		}
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(file, append(text, '\n'), 0o644))
}

func loadResult(file string) (r result, err error) {
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	return r, err
}

// findSeries returns the matching series, or an empty one. The baseline matches any network.
func (r result) findSeries(implementation, network string) series {
	for _, s := range r.Series {
		if s.Implementation == implementation && (s.Network == network || implementation == baseline) {
			return s
		}
	}
	return series{}
}

// computeMedians returns each step's median over the runs.
func (s series) computeMedians(getMetric func(sample) float64) (medians []float64) {
	for step := 0; len(s.Runs) > 0 && step < len(s.Runs[0]); step++ {
		var values []float64
		for _, run := range s.Runs {
			values = append(values, getMetric(run[step]))
		}
		slices.Sort(values)
		medians = append(medians, (values[(len(values)-1)/2]+values[len(values)/2])/2)
	}
	return medians
}

func getSeconds(s sample) float64 { return s.Seconds }

// formatDurations returns each step's median seconds, as a table cell.
func (s series) formatDurations() string {
	var cells []string
	for _, median := range s.computeMedians(getSeconds) {
		cells = append(cells, fmt.Sprintf("%.2f", median))
	}
	text := strings.Join(cells, " / ")
	if s.Failures > 0 {
		text += fmt.Sprintf(" (failed %d of %d runs)", s.Failures, s.Failures+len(s.Runs))
	}
	return text
}

// computeSpeedup returns the geometric mean and the minimum of the steps' ratios, or zeros
// if either series has no run.
func computeSpeedup(tiphysSeries, peerSeries series) (mean, minimum float64) {
	tiphysSeconds, peerSeconds := tiphysSeries.computeMedians(getSeconds), peerSeries.computeMedians(getSeconds)
	if len(tiphysSeconds) == 0 || len(tiphysSeconds) != len(peerSeconds) {
		return 0, 0
	}
	mean, minimum = 1, math.Inf(1)
	for i := range tiphysSeconds {
		ratio := peerSeconds[i] / tiphysSeconds[i]
		mean, minimum = mean*ratio, min(minimum, ratio)
	}
	return math.Pow(mean, 1/float64(len(tiphysSeconds))), minimum
}
