package argocd

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// newTopLevelGeneratorBlock returns the generators of an ApplicationSet. Argo CD
// allows a matrix or merge inside another, but no deeper nesting.
func newTopLevelGeneratorBlock() *schema.Field {
	ignored := newIgnoredTemplateBlock()
	leaves := newLeafGenerators(ignored).Without("oci.template") // Argo CD ignores it there, and no existing configuration sets it.
	nested := leaves.Append(newCombiningGenerators(leaves, ignored)...)
	override := newGeneratorTemplateBlock("Overrides parts of the ApplicationSet's `template` for this generator. Only what it sets is sent.", newOverrideSpecFields())
	top := newLeafGenerators(override).Append(newCombiningGenerators(nested, override)...)
	return newGeneratorBlock("A source of parameters. Each set of parameters generates one application.", top).Required()
}

func newGeneratorBlock(doc string, kinds schema.Fields) *schema.Field {
	return schema.Blocks("generator", doc, kinds...).Key("generators")
}

func newCombiningGenerators(children schema.Fields, template *schema.Field) schema.Fields {
	return schema.NewFields(
		schema.Block("matrix", "Combines every result of one generator with every result of another.",
			newGeneratorBlock("One of the two generators.", children).Required().WithItemLimits(2, 2).OmitDescriptions(),
			template,
		),
		schema.Block("merge", "Overrides the results of the first generator with matching results of the others.",
			newStringListField("merge_keys", "Parameters by which results match.").Required(),
			newGeneratorBlock("One of the generators; later ones take precedence.", children).Required().WithItemLimits(2, 0).OmitDescriptions(),
			template,
		),
	)
}

func newLeafGenerators(template *schema.Field) schema.Fields {
	ociFields := newRepositoryGeneratorFields(template).ReplaceField("revision", func(f *schema.Field) *schema.Field {
		return f.WithDescription("Tag, digest or version constraint.")
	})
	return schema.NewFields(
		schema.Block("list", "Generates results from a fixed list.",
			schema.String("elements", "The results.").Map().List().SendZeroValue(),
			schema.JSON("elements_json", "The results as a JSON array, for values that are not strings.").Key("elements").
				AlternativeTo("elements", newNonStringMatcher(2)).WithValidator(validateJSONArray),
			schema.String("elements_yaml", "Additional results, as YAML text.").Since("2.7"),
			template,
		).KeepEmptyBlock(),
		schema.Block("clusters", "Generates a result for each cluster registered in Argo CD. An empty block selects all.",
			newSelectorBlock("selector", "Selects only the clusters with these labels."),
			newValuesField(),
			schema.Bool("flat_list", "Generate one result that lists all the clusters.").Since("2.14"),
			schema.Bool("enabled", "Has no effect.").StateOnly().Default(schema.BoolValue(true)),
			template,
		).KeepEmptyBlock(),
		schema.Block("git", "Generates a result for each matching directory or file of a Git repository.", newRepositoryGeneratorFields(template)...),
		schema.Block("oci", "Generates a result for each matching directory or file of an OCI artifact.", ociFields...).Since("3.6"),
		schema.Block("cluster_decision_resource", "Generates a result for each cluster that another controller's resource names.",
			schema.String("config_map_ref", "ConfigMap that describes the resource's kind.").Required(),
			schema.String("name", "Name of the resource."),
			newSelectorBlock("label_selector", "Labels of the resources, instead of `name`."),
			newRequeueField(), newValuesField(), template,
		),
		schema.Block("plugin", "Generates results from a plugin's web service.",
			schema.String("config_map_ref", "ConfigMap that describes the plugin.").Key("configMapRef.name").Required(),
			schema.Block("input", "Input of the plugin.",
				schema.String("parameters", "Input parameters.").Map(),
				schema.JSON("parameters_json", "Input parameters as a JSON object, for values that are not strings.").Key("parameters").
					AlternativeTo("parameters", newNonStringMatcher(1)).WithValidator(validateJSONObject).WithValidator(validateNoNullParameter),
			),
			newRequeueField(), newValuesField(), template,
		).Since("2.8"),
		newSCMProviderBlock(template),
		newPullRequestBlock(template),
		newSelectorBlock("selector", "Selects only the results whose parameters match.").Since("2.5"),
	)
}

func newRepositoryGeneratorFields(template *schema.Field) schema.Fields {
	return schema.NewFields(
		schema.String("repo_url", "URL of the repository.").Key("repoURL").Required(),
		schema.String("revision", "Branch, tag or commit.").SendZeroValue(),
		schema.Blocks("directory", "Directories to match.",
			schema.String("path", "A glob.").Required(),
			schema.Bool("exclude", "Exclude the matching paths."),
		).Key("directories"),
		schema.Blocks("file", "JSON or YAML files to match. Their content becomes parameters.",
			schema.String("path", "A glob.").Required(),
			schema.Bool("exclude", "Exclude the matching paths.").Since("3.1"),
		).Key("files"),
		schema.String("path_param_prefix", "Prefix for the names of the path parameters.").Since("2.6"),
		newRequeueField(), newValuesField().Since("2.8"), template,
	)
}

func newRequeueField() *schema.Field {
	return schema.IntString("requeue_after_seconds", "Seconds between checks for new results.").KeepZeroValue()
}

func newValuesField() *schema.Field {
	return schema.String("values", "Additional parameters, as `values.KEY`.").Map()
}

func newSelectorBlock(name, doc string) *schema.Field {
	return schema.Block(name, doc,
		schema.String("match_labels", "Values that must be equal.").Map().RejectDroppedValues(),
		newMatchExpressionsBlock(),
	)
}

func newMatchExpressionsBlock() *schema.Field {
	return schema.Blocks("match_expressions", "A selector requirement.",
		schema.String("key", "The label or parameter.").SendZeroValue(),
		schema.String("operator", "`In`, `NotIn`, `Exists` or `DoesNotExist`.").SendZeroValue(),
		schema.String("values", "Values for `In` and `NotIn`.").Set().RejectDroppedValues(),
	).KeepEmptyBlock().WithValidator(func(requirement schema.Value) error {
		for _, name := range []string{"key", "operator"} {
			if objectmeta.IsKnownEmpty(requirement.Get(name)) {
				return fmt.Errorf("requires a non-empty %s, or it restricts nothing; set it, or remove the block", name)
			}
		}
		return nil
	})
}

// validateNoNullParameter rejects what Kubernetes would drop: the CRD does not make a plugin's parameters nullable.
func validateNoNullParameter(v schema.Value) error {
	parsed, err := schema.ParseJSON(v.AsString())
	parameters, _ := parsed.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		if parameters[key] == nil {
			return fmt.Errorf("has null for the parameter %q, which Kubernetes cannot store there; omit the parameter, or nest the null in an object", key)
		}
	}
	return err
}

// newNonStringMatcher matches JSON that has a value other than a string at depth.
func newNonStringMatcher(depth int) func(any) bool {
	return func(live any) bool {
		if _, isString := live.(string); depth == 0 {
			return !isString
		}
		switch live := live.(type) {
		case []any:
			return slices.ContainsFunc(live, newNonStringMatcher(depth-1))
		case map[string]any:
			return slices.ContainsFunc(slices.Collect(maps.Values(live)), newNonStringMatcher(depth-1))
		}
		return live != nil
	}
}

func newTemplateMetadataBlock(name *schema.Field) *schema.Field {
	return schema.Block("metadata", "Metadata of each application.",
		name,
		schema.String("namespace", "Namespace of the application. Argo CD uses that of the ApplicationSet."),
		schema.String("labels", "Labels of the application.").Map(),
		schema.String("annotations", "Annotations of the application.").Map(),
		newStringListField("finalizers", "Finalizers of the application."),
	)
}

func newApplicationTemplateBlock() *schema.Field {
	return schema.Block("template", "The application to generate for each set of parameters.",
		newTemplateMetadataBlock(schema.String("name", "Name of the application.").Required()).Required(),
		newCompleteSpecBlock(),
	).Required()
}

// newOverrideSpecFields returns a partial spec. It has no defaults, which would override the
// ApplicationSet's own template; those of argoproj-labs/argocd are legacy defaults.
func newOverrideSpecFields() schema.Fields {
	makeOptional := func(f *schema.Field) *schema.Field { return f.ResetToOptional().SendZeroValue() }
	return newApplicationSpecFields().
		ReplaceField("project", func(f *schema.Field) *schema.Field {
			return makeOptional(f).LegacyDefault(schema.StringValue(argocd.DefaultProject))
		}).
		ReplaceField("revision_history_limit", func(f *schema.Field) *schema.Field {
			return f.ResetToOptional().LegacyDefault(schema.IntValue(defaultHistoryLimit))
		}).
		ReplaceField("source.path", func(f *schema.Field) *schema.Field { return f.ResetToOptional().LegacyDefault(schema.StringValue(".")) }).
		ReplaceField("source.repo_url", makeOptional).
		ReplaceField("destination", func(f *schema.Field) *schema.Field {
			return schema.Block("destination", f.Info().Doc, f.Info().Fields...).Unordered().SendZeroValue()
		})
}

func newGeneratorTemplateBlock(doc string, spec schema.Fields) *schema.Field {
	return schema.Block("template", doc,
		newTemplateMetadataBlock(schema.String("name", "Name of the application.")).SendZeroValue(),
		newSpecBlock(spec).SendZeroValue(),
	).OmitDescriptions()
}

// newIgnoredTemplateBlock is for the 46 nested generators in which argoproj-labs/argocd accepts a
// template and Argo CD ignores it (getParams in applicationset/generators/matrix.go and merge.go).
// It has only that provider's fields, because each schema node slows every CLI command.
func newIgnoredTemplateBlock() *schema.Field {
	spec := newOverrideSpecFields().Without("multiple_sources", "source_hydrator", "source.tag_prefix", "sync_policy.automated.enabled", "sync_policy.retry.refresh")
	for tool, names := range map[string][]string{
		"helm":      {"values_object", "skip_tests", "namespace", "kube_version", "api_versions"},
		"plugin":    {"parameter"},
		"directory": {"disable_extension_filter"},
		"kustomize": {
			"namespace", "replicas", "components", "ignore_missing_components", "force_common_labels", "force_common_annotations",
			"common_annotations_envsubst", "label_without_selector", "label_include_templates", "kube_version", "api_versions",
		},
	} {
		for _, name := range names {
			spec = spec.Without("source." + tool + "." + name)
		}
	}
	return newGeneratorTemplateBlock("Stored, but ignored by Argo CD inside a `matrix` or `merge`.", spec)
}
