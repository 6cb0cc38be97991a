package connection

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"sync"

	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubeconfig"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// Cluster is the connection of one provider configuration. It is safe for concurrent use.
type Cluster struct {
	Client *kube.Client

	// ignoredKeys contains the patterns for "annotations" and for "labels".
	ignoredKeys map[string][]*regexp.Regexp
	// sharedStates maps a type to the value that GetSharedState returns for it.
	sharedStates sync.Map
}

// IsIgnoredKey reports whether key matches the provider's patterns for section,
// which is "annotations" or "labels".
func (c *Cluster) IsIgnoredKey(section, key string) bool {
	return slices.ContainsFunc(c.ignoredKeys[section], func(pattern *regexp.Regexp) bool { return pattern.MatchString(key) })
}

// GetSharedState returns the connection's only T, such as a cache that all instances
// of a resource share. newState may be called more than once, so it must have no side effects.
func (c *Cluster) GetSharedState[T any](newState func(*kube.Client) *T) *T {
	stored, isStored := c.sharedStates.Load(reflect.TypeFor[T]())
	if !isStored {
		stored, _ = c.sharedStates.LoadOrStore(reflect.TypeFor[T](), newState(c.Client))
	}
	state, _ := stored.(*T) // The key is the type.
	return state
}

// NewFields returns the field definitions of the provider block.
func NewFields() schema.Fields {
	return kubeconfig.NewFields().Append(
		newPatternsField("annotations"),
		newPatternsField("labels"),
		schema.Blocks("experiments", "Has no effect.",
			schema.Bool("manifest_resource", "Has no effect.").Deprecated("Remove it: kubernetes_manifest is always available."),
		),
	)
}

func newPatternsField(section string) *schema.Field {
	doc := "Regular expressions for the keys of " + section + " that typed resources ignore unless they declare them."
	return schema.String("ignore_"+section, doc).WithValidator(func(v schema.Value) error {
		_, err := compilePattern(v.AsString())
		return err
	}).List()
}

func compilePattern(text string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("must be a regular expression: %w", err)
	}
	return pattern, nil
}

// Connect returns the Cluster that the provider block configures. It sends no request.
func Connect(_ context.Context, block schema.Value) (*Cluster, error) {
	config, err := kubeconfig.ReadProviderConfig(block)
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{ignoredKeys: map[string][]*regexp.Regexp{}}
	for _, section := range []string{"annotations", "labels"} {
		for _, text := range block.Get("ignore_" + section).AsStrings() {
			pattern, err := compilePattern(text)
			if err != nil {
				return nil, fmt.Errorf("each element of ignore_%s %w", section, err)
			}
			cluster.ignoredKeys[section] = append(cluster.ignoredKeys[section], pattern)
		}
	}
	cluster.Client, err = kube.New(config)
	return cluster, err
}
