package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

const rbacGroup = "rbac.authorization.k8s.io"

func newRole() *typed.Kind {
	return &typed.Kind{
		Name:       "role",
		Doc:        "A Role: permissions within one namespace.",
		APIVersion: rbacGroup + "/v1", Kind: "Role", Plural: "roles", Namespaced: true,
		Fields: schema.NewFields(newRuleBlocks((*schema.Field).Set).Required()).
			ReplaceField("rule.api_groups", (*schema.Field).Required).ReplaceField("rule.resources", (*schema.Field).Required),
		AtomicFields: []string{"rule"},
		ValidateName: content.IsPathSegmentName,
		Validate:     validateRules,
	}
}

// newRuleBlocks returns the rules of a role. toCollection makes their strings lists or sets.
func newRuleBlocks(toCollection func(*schema.Field) *schema.Field, extraFields ...*schema.Field) *schema.Field {
	return schema.Blocks("rule", "A permission that the role grants.", schema.NewFields(
		toCollection(schema.String("api_groups", "API groups; `\"\"` is the core group.")),
		toCollection(schema.String("resources", "Resources, such as `pods` or `pods/log`.")),
		toCollection(schema.String("resource_names", "Limits the rule to objects of these names.")).RejectDroppedValues(),
		toCollection(schema.String("verbs", "Verbs, such as `get`.")).Required(),
	).Append(extraFields...)...).Key("rules")
}

// validateRules rejects the empty resource name where it matches every object:
// RBAC compares it with the name in the request, which is empty for a collection.
func validateRules(config schema.Value) error {
	for index, rule := range config.Get("rule").Items() {
		for _, verb := range rule.Get("verbs").AsStrings() {
			if slices.Contains([]string{"list", "watch", "deletecollection", "*"}, verb) && slices.Contains(rule.Get("resource_names").AsStrings(), "") {
				return schema.Attr("rule").Index(index).Attr("resource_names").Errorf(
					`must not contain "" when verbs contains %q, because that grants access to all objects; set a name, or omit resource_names if that is intended`, verb)
			}
		}
	}
	return nil
}
