package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

// options are the command-line flags.
type options struct {
	cli             string
	peers           map[string]string // binaries, by provider
	implementations []string
	networks        []string // empty for each workload's own
	runCount        int
	scale           float64
	resultsDir      string
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	o := options{cli: cmp.Or(os.Getenv("TF"), "terraform")}
	names := flag.String("workloads", "main", `names from -list, "main" or "features", comma-separated; "" only rewrites the page`)
	implementations := flag.String("contenders", strings.Join([]string{tiphys, core, peer, baseline}, ","), "implementations to measure; "+baseline+" is the baseline provider")
	networks := flag.String("networks", "", loopback+", "+remote+" or both (default: as -list shows)")
	peerArgo := flag.String("peer-argocd", "", "`path` to the binary of argoproj-labs/argocd")
	peerKube := flag.String("peer-kubernetes", "", "`path` to the binary of hashicorp/kubernetes (default: the lab's)")
	flag.IntVar(&o.runCount, "runs", 3, "number of runs of each implementation")
	flag.Float64Var(&o.scale, "scale", 1, "multiplier of each workload's size")
	flag.StringVar(&o.resultsDir, "results", "bench/results", "`directory` of saved results")
	page := flag.String("page", "docs/performance.md", "`file` to write the tables to; the chart is written to the same directory")
	list := flag.Bool("list", false, "list the workloads")
	flag.Parse()
	o.implementations, o.networks = splitAtCommas(*implementations), splitAtCommas(*networks)
	o.peers = map[string]string{"argocd": *peerArgo, "kubernetes": *peerKube}

	if *list {
		for _, w := range listWorkloads() {
			fmt.Printf("%-24s%-10s%-16s%s\n", w.name, w.getGroup(), strings.Join(w.listNetworks(), ","), w.formatLabel(w.size))
		}
		return nil
	}
	selected, err := selectWorkloads(splitAtCommas(*names))
	if err != nil {
		return err
	}
	if len(selected) > 0 {
		err = measureAll(o, selected)
	}
	return errors.Join(err, writeReport(o.resultsDir, *page))
}

func measureAll(o options, selected []workload) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	lab, err := acctest.LoadSettings()
	if err != nil {
		return err
	}
	r, err := newRunner(ctx, lab, o)
	if err != nil {
		return err
	}
	var failures []error
	for _, w := range selected {
		if err := r.measure(ctx, w); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", w.name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}

func splitAtCommas(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
