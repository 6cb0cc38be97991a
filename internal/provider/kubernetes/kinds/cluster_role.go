package kinds

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// declaresRulesKey is set in private state while the configuration has rule blocks.
const declaresRulesKey = "rules"

func newClusterRole() *typed.Kind {
	fields := schema.NewFields(
		newRuleBlocks((*schema.Field).List, schema.String("non_resource_urls", "Paths, such as `/healthz`.").List().Key("nonResourceURLs")),
		schema.Block("aggregation_rule", "Aggregates the rules of other cluster roles.",
			schema.Blocks("cluster_role_selectors", "Selects cluster roles by their labels.", newLabelSelectorFields()...).KeepEmptyBlock(),
		),
	)
	return &typed.Kind{
		Name:       "cluster_role",
		Doc:        "A ClusterRole: permissions that a binding grants in one namespace or in the whole cluster.",
		APIVersion: rbacGroup + "/v1", Kind: "ClusterRole", Plural: "clusterroles",
		Fields:       fields,
		AtomicFields: []string{"rule", "aggregation_rule"},
		ValidateName: content.IsPathSegmentName,
		Validate:     validateClusterRole,
		Plan:         planClusterRole,
		TransformLive: func(state schema.Value, private *engine.PrivateState, live kube.Object) {
			if live["aggregationRule"] != nil {
				// The aggregation controller owns the live rules. Declared ones stay in state as configured.
				delete(live, "rules")
				if private.Get[bool](declaresRulesKey) {
					typed.CopyKey(live, fields.Encode(state), "rules")
				}
			}
		},
		Write:               writeClusterRole,
		UpgradePrivateState: func(_ []byte, private *engine.PrivateState) { private.Set(declaresRulesKey, true) },
	}
}

func validateClusterRole(config schema.Value) error {
	path := schema.Attr("aggregation_rule").Index(0).Attr("cluster_role_selectors")
	for index, selector := range config.Get("aggregation_rule", "cluster_role_selectors").Items() {
		if err := validateLabelSelector(path.Index(index), selector); err != nil {
			return err
		}
	}
	return validateRules(config)
}

// planClusterRole cannot reject rule beside aggregation_rule: hashicorp/kubernetes
// generates both for an imported role.
func planClusterRole(_ context.Context, p *typed.Plan) error {
	if len(p.Planned.Get("aggregation_rule").Items()) > 0 && len(p.Planned.Get("rule").Items()) > 0 && (p.HasChanged("rule") || p.HasChanged("aggregation_rule")) {
		p.Warn("rule has no effect beside aggregation_rule",
			"Kubernetes replaces the rules of an aggregated cluster role. Move them to a cluster role that cluster_role_selectors matches.")
	}
	return nil
}

func writeClusterRole(op *typed.Operation, role kube.Object) error {
	original := kube.Object{"rules": role["rules"]}
	wasAggregated := role["aggregationRule"] != nil
	if err := op.MergeChange(role); err != nil {
		return err
	}
	switch isAggregated := role["aggregationRule"] != nil; {
	case wasAggregated && isAggregated:
		typed.CopyKey(role, original, "rules")
	case wasAggregated:
		typed.CopyKey(role, op.EncodePlanned(), "rules")
	}
	op.PrivateState.Set(declaresRulesKey, len(op.Planned.Get("rule").Items()) > 0)
	return nil
}

func newLabelSelectorFields() schema.Fields {
	return schema.NewFields(
		schema.String("match_labels", "Labels that must all match.").Map().RejectDroppedValues(),
		schema.Blocks("match_expressions", "A requirement that the labels must meet.",
			schema.String("key", "Key of the label."),
			schema.String("operator", "Relation between the label and `values`.").OneOf("In", "NotIn", "Exists", "DoesNotExist"),
			schema.String("values", "Values for `In` and `NotIn`.").Set(),
		),
	)
}

// validateLabelSelector rejects the nulls whose omission would select more objects.
func validateLabelSelector(path schema.Path, selector schema.Value) error {
	for index, expression := range selector.Get("match_expressions").Items() {
		path := path.Attr("match_expressions").Index(index)
		if objectmeta.IsKnownEmpty(expression.Get("key")) || objectmeta.IsKnownEmpty(expression.Get("operator")) {
			return path.Errorf("requires key and operator, because a selector without this expression would match more objects")
		}
		if expression.Get("operator").AsString() == "NotIn" && slices.ContainsFunc(expression.Get("values").Items(), schema.Value.IsNull) {
			return path.Attr("values").Errorf("must not contain null when operator is NotIn, because dropping it would match more objects")
		}
	}
	return nil
}
