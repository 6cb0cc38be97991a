package kinds

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newRoleBinding() *typed.Kind {
	return newBinding("role_binding", "Grants a role within one namespace.",
		kube.Resource{APIVersion: rbacGroup + "/v1", Kind: "RoleBinding", Plural: "rolebindings", Namespaced: true})
}

func newClusterRoleBinding() *typed.Kind {
	return newBinding("cluster_role_binding", "Grants a cluster role in the whole cluster.",
		kube.Resource{APIVersion: rbacGroup + "/v1", Kind: "ClusterRoleBinding", Plural: "clusterrolebindings"})
}

func newBinding(name, doc string, resource kube.Resource) *typed.Kind {
	return &typed.Kind{
		Name:     name,
		Doc:      doc,
		Resource: resource,
		Fields: schema.NewFields(
			schema.Block("role_ref", "The role to grant.",
				schema.String("api_group", "API group of the role.").Required().OneOf(rbacGroup),
				schema.String("kind", "Kind of the role.").Required().OneOf("Role", "ClusterRole"),
				schema.String("name", "Name of the role.").Required(),
			).Required().ForceNew(),
			schema.Blocks("subject", "A subject to which the role is granted.",
				schema.String("kind", "`User`, `Group` or `ServiceAccount`.").Required().MergeKey(),
				schema.String("name", "Name of the subject.").Required(),
				schema.String("api_group", "API group of the kind; set by the cluster when omitted.").OptionalComputed(),
				schema.String("namespace", "Namespace of a service account; in a role binding, `\"\"` is the binding's namespace.").
					Default(schema.StringValue(objectmeta.DefaultNamespace)).KeepZeroValue(),
			).Key("subjects").Required(),
		),
		AtomicFields:  []string{"subject"},
		ValidateName:  content.IsPathSegmentName,
		Plan:          planSubjects,
		TransformLive: fillSubjectNamespaces,
		Write:         writeSubjects,
	}
}

// planSubjects plans api_group = "" as the prior value at the same index. The
// CLI accepts nothing else, even for a subject that has moved in the list.
func planSubjects(_ context.Context, p *typed.Plan) error {
	subjects := slices.Clone(p.Planned.Get("subject").Items())
	for i, config := range p.Config.Get("subject").Items() {
		if group := config.Get("api_group"); !group.IsNull() && objectmeta.IsKnownEmpty(group) {
			subjects[i] = subjects[i].With(p.Prior.Get("subject").Index(i).Get("api_group").Or(group), "api_group")
		}
	}
	if len(subjects) > 0 {
		p.Planned = p.Planned.With(schema.ListValue(subjects...), "subject")
	}
	return nil
}

// writeSubjects omits each apiGroup that is not configured, so that the server defaults it.
func writeSubjects(op *typed.Operation, binding kube.Object) error {
	if err := op.MergeChange(binding); err != nil || !op.HasChanged("subject") {
		return err
	}
	for i, subject := range jsonobject.GetObjects(binding, "subjects") {
		if objectmeta.IsKnownEmpty(op.Config.Get("subject").Index(i).Get("api_group")) {
			delete(subject, "apiGroup")
		}
	}
	return nil
}

// fillSubjectNamespaces decodes a missing namespace as "" instead of the default,
// for a service account and for a subject whose namespace is "" in state.
func fillSubjectNamespaces(state schema.Value, _ *engine.PrivateState, live kube.Object) {
	hasEmptyNamespace := map[[2]string]bool{}
	for _, subject := range state.Get("subject").Items() {
		if objectmeta.IsKnownEmpty(subject.Get("namespace")) {
			hasEmptyNamespace[[2]string{subject.Get("kind").AsString(), subject.Get("name").AsString()}] = true
		}
	}
	for _, subject := range jsonobject.GetObjects(live, "subjects") {
		kind, name := jsonobject.GetString(subject, "kind"), jsonobject.GetString(subject, "name")
		if subject["namespace"] == nil && (kind == "ServiceAccount" || hasEmptyNamespace[[2]string{kind, name}]) {
			subject["namespace"] = ""
		}
	}
}
