package argocd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/core/validation"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newProjectSpecBlock() *schema.Field {
	kind := schema.NewFields(
		schema.String("group", "API group, or `*`. The core group when omitted.").SendZeroValue(),
		schema.String("kind", "Kind, or `*`.").SendZeroValue(),
	)
	namedKind := kind.Append(schema.String("name", "Glob of the objects' names. All when omitted.").RejectDroppedValues().Since("3.3"))
	return schema.Block("spec", "Restrictions and roles of the project.",
		schema.String("description", "Description of the project."),
		newStringListField("source_repos", "Repositories that applications may use, as globs. A leading `!` excludes."),
		newStringSetField("source_namespaces", "Namespaces, in addition to Argo CD's, that may contain the project's applications.").Since("2.5"),
		schema.String("signature_keys", "IDs of the GPG keys that commits must be signed with. From Argo CD 3.5, prefer `source_integrity`.").
			WithCodec(newKeyIDCodec()).OmitEmptyItems().Set().RejectDroppedValues(),
		newSourceIntegrityBlock(),
		schema.Bool("permit_only_project_scoped_clusters", "Allow only clusters that belong to this project.").Since("2.5"),
		schema.Blocks("destination", "A destination that applications may deploy to.",
			schema.String("server", "Glob of the cluster's API address."),
			schema.String("name", "Glob of the cluster's name."),
			schema.String("namespace", "Glob of the namespace.").Required(),
		).Key("destinations").Unordered(),
		schema.Blocks("destination_service_account", "A service account to sync as.",
			schema.String("server", "Glob of the cluster's API address.").SendZeroValue(),
			schema.String("namespace", "Glob of the namespace."),
			schema.String("default_service_account", "The account, as `name` or `namespace:name`.").Required(),
		).Key("destinationServiceAccounts").Unordered().Since("2.13"),
		schema.Blocks("cluster_resource_whitelist", "A cluster-scoped kind that is allowed.", namedKind...).Unordered(),
		schema.Blocks("cluster_resource_blacklist", "A cluster-scoped kind that is denied.", namedKind...).Unordered(),
		schema.Blocks("namespace_resource_whitelist", "A namespaced kind that is allowed. Without such a block, all are.", kind...).
			Unordered().RejectDroppedValues(),
		schema.Blocks("namespace_resource_blacklist", "A namespaced kind that is denied.", kind...).Unordered(),
		schema.Block("orphaned_resources", "Monitors objects that belong to no application. An empty block enables it.",
			schema.Bool("warn", "Show a warning on applications whose namespace contains orphaned objects."),
			schema.Blocks("ignore", "Objects to exclude from monitoring.",
				schema.String("group", "Glob of the API group."),
				schema.String("kind", "Glob of the kind."),
				schema.String("name", "Glob of the name."),
			).Unordered(),
		).Unordered().KeepEmptyBlock(),
		newRoleBlock(),
		newSyncWindowBlock(),
	).SendZeroValue().WithValidator(func(spec schema.Value) error {
		hasKeys := slices.ContainsFunc(spec.Get("signature_keys").AsStrings(), func(key string) bool { return key != "" })
		if hasKeys && len(spec.Get("source_integrity").Items()) > 0 {
			return errors.New("sets both signature_keys and source_integrity, and Argo CD then ignores signature_keys: move the keys to a source_integrity policy")
		}
		return nil
	})
}

func newSourceIntegrityBlock() *schema.Field {
	return schema.Block("source_integrity", "Verification that sources must pass before a sync.",
		schema.Block("git", "Verification of Git repositories.",
			schema.Blocks("policy", "A signature policy for a group of repositories.",
				schema.Blocks("repo", "Repositories that the policy applies to.",
					schema.String("url", "Glob of the repository URL. A leading `!` excludes.").Required(),
				).Key("repos").Required(),
				schema.Block("gpg", "The GPG signatures to require.",
					schema.String("mode", "`head` verifies the target revision, `strict` also its ancestors, and `none` nothing.").
						OneOf("none", "head", "strict").Required(),
					newStringListField("keys", "IDs of the trusted keys. The API server cannot store an empty list; core mode can.").Required(),
				).Required(),
			).Key("policies").Required(),
		).Required(),
	).Since("3.5")
}

func newKeyIDCodec() schema.Codec {
	return schema.Codec{
		Encode: func(id schema.Value) (any, error) { return argocd.Object{"keyID": id.AsString()}, nil },
		Decode: func(live any) schema.Value {
			key, _ := live.(argocd.Object)
			return schema.StringValue(jsonobject.GetString(key, "keyID"))
		},
	}
}

func newRoleBlock() *schema.Field {
	return schema.Blocks("role", "A role, for groups of users and for tokens.",
		schema.String("name", "Name of the role. Renaming a role revokes its tokens.").Required().MergeKey(),
		schema.String("description", "Description of the role."),
		newStringListField("groups", "SSO groups that are granted the role."),
		schema.String("policies", "RBAC rules, each as `p, proj:PROJECT:ROLE, RESOURCE, ACTION, PROJECT/OBJECT, allow|deny`.").
			WithNormalizer(normalizePolicy).OmitEmptyItems().List().Required(),
		schema.Object("jwt_tokens", "Has no effect. Issue tokens with `argocd_project_token`.",
			schema.Int("iat", "Has no effect.").Required(),
			schema.Int("exp", "Has no effect."),
			schema.String("id", "Has no effect."),
		).Set().StateOnly(),
	).Key("roles").Unordered()
}

// normalizePolicy removes the spaces around commas, which Argo CD rewrites (NormalizePolicies in
// pkg/apis/application/v1alpha1/app_project_types.go).
func normalizePolicy(policy string) string {
	parts := strings.Split(policy, ",")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return strings.Join(parts, ",")
}

func newSyncWindowBlock() *schema.Field {
	return schema.Blocks("sync_window", "A recurring period in which syncs are allowed or denied.",
		schema.String("kind", "Whether the window allows or denies syncs.").OneOf("allow", "deny"),
		schema.String("schedule", "Start of the window, as a five-field cron expression.").WithValidator(validateSchedule),
		schema.Duration("duration", "Duration of the window, such as `1h`."),
		schema.String("timezone", "Time zone of the schedule, such as `Europe/Oslo`.").Key("timeZone").Default(schema.StringValue("UTC")).WithValidator(validateTimeZone),
		newStringListField("applications", "Globs of the applications that the window applies to.").RejectDroppedValues(),
		newStringListField("namespaces", "Globs of the destination namespaces that the window applies to.").RejectDroppedValues(),
		newStringListField("clusters", "Globs of the clusters that the window applies to.").RejectDroppedValues(),
		schema.Bool("use_and_operator", "Apply only where applications, namespaces and clusters all match.").Key("andOperator").Since("3.0"),
		schema.Bool("manual_sync", "Allow manual syncs when the window blocks automatic ones."),
		schema.Bool("sync_overrun", "Let a sync that started while syncs were allowed run to completion.").Since("3.5"),
		schema.String("description", "Description of the window.").Since("3.1"),
	).Key("syncWindows").Unordered()
}

func validateSchedule(v schema.Value) error {
	_, err := validation.ParseSchedule(v.AsString())
	return err
}

// validateTimeZone rejects an unknown zone, which Argo CD would store and then treat as UTC.
func validateTimeZone(v schema.Value) error {
	if _, err := time.LoadLocation(v.AsString()); err != nil {
		return fmt.Errorf("must be a time zone such as Europe/Oslo, got %q", v.AsString())
	}
	return nil
}
