package main

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"
	"time"
)

//go:embed workloads
var workloadFiles embed.FS

// The steps of a run. An update changes var.rev.
const create, plan, update, destroy = "create", "plan", "update", "destroy"

// workload is a configuration in the directory workloads, and how to run it.
type workload struct {
	name  string
	title string // follows the size
	file  string // default: the name
	size  int    // var.n

	isMain            bool // in the main table and the chart
	hasRemoteRun      bool // also measured on the remote network
	isKubernetes      bool // otherwise it uses the Argo CD provider
	hasCoreMode       bool // also measured in core mode
	isTiphysOnly      bool // the peer lacks the feature
	needsController   bool // the application controller
	providerArguments string
	steps             []string // default: all four

	createItem func(*fixtures, context.Context) (string, error) // returns one element of var.items
	seed       seed                                             // objects that exist beforehand
	seedCount  int                                              // default: the size
}

func listWorkloads() []workload {
	onlyPlan, noUpdate := []string{plan}, []string{create, plan, destroy}
	return []workload{
		{name: "application", title: "application", file: "applications", size: 1, isMain: true, hasRemoteRun: true},
		{name: "applications", title: "applications", size: 200, isMain: true, hasRemoteRun: true, hasCoreMode: true},
		{name: "applications-1000", title: "applications", file: "applications", size: 1000, isMain: true},
		{name: "projects", title: "projects", size: 100, isMain: true, hasRemoteRun: true, hasCoreMode: true},
		{name: "sets", title: "ApplicationSets", size: 20, isMain: true},
		{name: "repositories", title: "repositories", size: 50, isMain: true, hasRemoteRun: true, hasCoreMode: true},
		{name: "clusters", title: "clusters", size: 30, isMain: true, hasRemoteRun: true, hasCoreMode: true, createItem: (*fixtures).createClusterURL},
		{name: "wait", title: "applications with wait", size: 20, isMain: true, needsController: true},
		{name: "deployments", title: "Deployments as manifests", size: 100, isMain: true, isKubernetes: true},
		{name: "application-manifests", title: "Applications as manifests", size: 100, isMain: true, isKubernetes: true},
		{name: "listing", title: "Deployments, listed", size: 300, isMain: true, isKubernetes: true, steps: onlyPlan, seed: newDeploymentSeed()},

		{name: "crowded", title: "applications among 5,000", file: "applications", size: 3, seed: newApplicationSeed(), seedCount: 5000},
		{name: "credentials", title: "credential templates", size: 20, hasCoreMode: true},
		{name: "project-tokens", title: "project tokens", size: 20, hasCoreMode: true, steps: noUpdate},
		{name: "account-tokens", title: "account tokens", size: 20, hasCoreMode: true, steps: noUpdate},
		{name: "certificates", title: "SSH host keys", size: 20, hasCoreMode: true, steps: noUpdate, createItem: (*fixtures).generateSSHKey},
		{name: "gpg-keys", title: "GPG keys", size: 10, hasCoreMode: true, steps: noUpdate, createItem: (*fixtures).generateGPGKey},
		{name: "data-source", title: "applications, read one by one", size: 50, steps: onlyPlan, seed: newApplicationSeed()},
		{name: "data-source-list", title: "applications, listed", size: 200, isTiphysOnly: true, steps: onlyPlan, seed: newApplicationSeed()},
		{name: "import", title: "applications, imported", size: 50, steps: onlyPlan, seed: newApplicationSeed()},
		{name: "port-forward", title: "applications by port-forward", file: "applications", size: 20, providerArguments: `port_forward_with_namespace = "argocd"`},
		{name: "functions", title: "YAML documents, decoded", size: 200, isKubernetes: true, steps: onlyPlan},
		{name: "typed-kinds", title: "ConfigMaps, Secrets and Roles each", size: 30, isKubernetes: true},
		{name: "crowded-cluster", title: "Deployments among 300 CRDs", file: "deployments", size: 3, isKubernetes: true, seed: newCRDSeed(), seedCount: 300},
	}
}

func selectWorkloads(names []string) ([]workload, error) {
	var selected []workload
	for _, name := range names {
		found := slices.DeleteFunc(listWorkloads(), func(w workload) bool { return name != w.name && name != w.getGroup() })
		if len(found) == 0 {
			return nil, fmt.Errorf("-workloads must contain only names from -list, got %q", name)
		}
		selected = append(selected, found...)
	}
	return selected, nil
}

func (w workload) getGroup() string {
	if w.isMain {
		return "main"
	}
	return "features"
}

func (w workload) formatLabel(size int) string { return fmt.Sprintf("%d %s", size, w.title) }

func (w workload) getProvider() string {
	if w.isKubernetes {
		return "kubernetes"
	}
	return "argocd"
}

func (w workload) listNetworks() []string {
	if w.hasRemoteRun {
		return []string{loopback, remote}
	}
	return []string{loopback}
}

func (w workload) listSteps() []string {
	if w.steps == nil {
		return []string{create, plan, update, destroy}
	}
	return w.steps
}

// managesResources reports whether the workload creates resources, as opposed to only reading.
func (w workload) managesResources() bool { return slices.Contains(w.listSteps(), create) }

// computeStepDelay returns the time in which argocd-server's rate limiter refills its burst
// of 100 requests, at 50 per second. Without it, one step would throttle the next.
func (w workload) computeStepDelay(size int) time.Duration {
	if w.isKubernetes {
		return 0
	}
	const maxRequestsPerObject = 6
	return time.Duration(min(100, maxRequestsPerObject*size)) * time.Second / 50
}

// buildConfiguration returns the complete HCL of w for one implementation.
func (w workload) buildConfiguration(implementation string) (string, error) {
	body, err := workloadFiles.ReadFile("workloads/" + cmp.Or(w.file, w.name) + ".tf")
	providerArguments := w.providerArguments
	if implementation == core {
		implementation, providerArguments = tiphys, "core = true"
	}
	var header strings.Builder
	fmt.Fprintf(&header, "terraform {\n  required_providers {\n    %s = { source = %q }\n  }\n}\n", w.getProvider(), buildSourceAddress(implementation, w.getProvider()))
	fmt.Fprintf(&header, "provider %q {\n  %s\n}\n", w.getProvider(), providerArguments)
	for _, name := range []string{"n", "rev", "prefix", "repo", "cluster", "kube_token", "items"} {
		fmt.Fprintf(&header, "variable %q {}\n", name)
	}
	return header.String() + string(body), err
}
