package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
)

// The implementations, as -contenders and the result files name them. core is Tiphys with core = true.
const tiphys, core, peer, baseline = "tiphys", "core", "peer", "floor"

// The networks. remote has a round-trip time of 30 ms.
const loopback, remote = "loopback", "30ms"

// runner contains the proxies and the installed providers that all workloads share.
type runner struct {
	options
	lab         acctest.Settings
	dir         string
	binarySizes map[string]int64     // by source address
	argo, kube  *faults.Proxy        // proxies that count the requests
	endpoints   map[string]endpoints // by network
	environment string               // the versions and the machine
}

// endpoints are the addresses of the servers on one network.
type endpoints struct{ argo, kube string }

func buildSourceAddress(implementation, provider string) string {
	return "terraform.local/" + implementation + "/" + provider
}

// newRunner starts the proxies and installs the providers. The lab removes the files when it stops.
func newRunner(ctx context.Context, lab acctest.Settings, o options) (r *runner, err error) {
	r = &runner{options: o, lab: lab, binarySizes: map[string]int64{}}
	if r.dir, err = os.MkdirTemp(lab.Dir, "bench-"); err != nil {
		return nil, err
	}
	if r.argo, err = faults.NewProxy("https://"+lab.ArgoAddr, lab.Certificate, lab.NewTLSConfig()); err != nil {
		return nil, err
	}
	if r.kube, err = faults.NewProxy(lab.KubeURL, lab.Certificate, lab.NewTLSConfig(), "h2"); err != nil {
		return nil, err
	}
	remoteArgo, err := faults.NewRelay(ctx, r.argo.Addr, 30*time.Millisecond)
	if err != nil {
		return nil, err
	}
	remoteKube, err := faults.NewRelay(ctx, r.kube.Addr, 30*time.Millisecond)
	if err != nil {
		return nil, err
	}
	r.endpoints = map[string]endpoints{
		loopback: {argo: r.argo.Addr, kube: r.kube.Addr},
		remote:   {argo: remoteArgo.Addr, kube: remoteKube.Addr},
	}
	if r.environment, err = describeEnvironment(ctx, o.cli, lab.ArgoVersion); err != nil {
		return nil, err
	}
	return r, r.installProviders()
}

func (r *runner) installProviders() error {
	labPeer, err := acctest.FindKubernetesPeer()
	if err != nil {
		return err
	}
	r.peers["kubernetes"] = cmp.Or(r.peers["kubernetes"], labPeer)
	for provider, binary := range r.peers {
		err = errors.Join(err,
			r.install(tiphys, provider, "build/bin/terraform-provider-"+provider),
			r.install(baseline, provider, "build/bench/baseline-"+provider))
		if binary == "" {
			log.Printf("no -peer-%s: skipping that peer", provider)
		} else {
			err = errors.Join(err, r.install(peer, provider, binary))
		}
	}
	return err
}

// install adds binary to the filesystem mirror, wrapped by bench/meter. The CLI checksums
// the whole package at every command, as it does for a user.
func (r *runner) install(implementation, provider, binary string) error {
	dir := filepath.Join(r.dir, "mirror", buildSourceAddress(implementation, provider), "1.0.0", runtime.GOOS+"_"+runtime.GOARCH)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, sourcePath := range map[string]string{"provider": binary, "terraform-provider-" + provider: "build/bench/meter"} {
		content, err := os.ReadFile(sourcePath)
		if err != nil {
			return err
		}
		if sourcePath == binary {
			r.binarySizes[buildSourceAddress(implementation, provider)] = int64(len(content))
		}
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// listSeries returns an empty series for each selected implementation and network that applies to w.
func (r *runner) listSeries(w workload) (allSeries []series, err error) {
	networks := r.networks
	if len(networks) == 0 {
		networks = w.listNetworks()
	}
	for networkIndex, network := range networks {
		if _, ok := r.endpoints[network]; !ok {
			return nil, fmt.Errorf("-networks must contain only %s or %s, got %q", loopback, remote, network)
		}
		for _, implementation := range r.implementations {
			isIncluded, isKnown := map[string]bool{
				tiphys:   true,
				core:     w.hasCoreMode,
				peer:     !w.isTiphysOnly && r.peers[w.getProvider()] != "",
				baseline: w.managesResources() && networkIndex == 0, // it uses no network
			}[implementation]
			if !isKnown {
				return nil, fmt.Errorf("-contenders must contain only %s, %s, %s or %s, got %q", tiphys, core, peer, baseline, implementation)
			}
			if isIncluded {
				size := r.binarySizes[buildSourceAddress(implementation, w.getProvider())]
				allSeries = append(allSeries, series{Implementation: implementation, Network: network, BinarySize: size})
			}
		}
	}
	return allSeries, nil
}

// measure runs one workload and saves its result. A failure of the peer is counted
// in the result; any other failure is returned.
func (r *runner) measure(ctx context.Context, w workload) (err error) {
	size := max(1, int(float64(w.size)*r.scale))
	allSeries, err := r.listSeries(w)
	if err != nil || len(allSeries) == 0 {
		return err
	}
	log.Printf("%s: %s", w.name, w.formatLabel(size))
	f := &fixtures{lab: r.lab, client: r.lab.NewClient()}
	defer func() { err = errors.Join(err, f.remove()) }()
	if err := f.prepare(ctx, w, size); err != nil {
		return err
	}
	if _, err := r.runSteps(ctx, w, series{Implementation: tiphys, Network: loopback}, 1, f.items); err != nil {
		return fmt.Errorf("warm-up run: %w", err)
	}

	for run := range r.runCount {
		for offset := range allSeries {
			s := &allSeries[(run+offset)%len(allSeries)] // rotates the order in each run
			if err := f.removeFinalizers(ctx); err != nil {
				return err
			}
			samples, err := r.runSteps(ctx, w, *s, size, f.items)
			if err != nil && (s.Implementation != peer || ctx.Err() != nil) {
				return fmt.Errorf("%s: %w", s.Implementation, err)
			} else if err != nil {
				log.Printf("  the peer failed: %v", err)
				s.Failures++
				continue
			}
			s.Runs = append(s.Runs, samples)
			log.Printf("  %-7s%-9s%s", s.Implementation, s.Network, series{Runs: [][]sample{samples}}.formatDurations())
		}
	}
	cli, _, _ := strings.Cut(r.environment, " ")
	measured := result{Workload: w.name, Size: size, CLI: cli, Environment: r.environment, Series: allSeries}
	return measured.save(r.resultsDir)
}
