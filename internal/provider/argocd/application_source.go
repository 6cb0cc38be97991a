package argocd

import (
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// newStringListField returns a list of names, paths or options, from which "" is dropped.
func newStringListField(name, doc string) *schema.Field {
	return schema.String(name, doc).OmitEmptyItems().List()
}

func newStringSetField(name, doc string) *schema.Field {
	return schema.String(name, doc).OmitEmptyItems().Set()
}

func newSourceFields() schema.Fields {
	return schema.NewFields(
		schema.String("repo_url", "URL of the Git, Helm or OCI repository.").Key("repoURL").Required(),
		schema.String("path", "Directory in the repository; `.` when omitted. A source with `ref` and no `path` only provides files, and deploys nothing.").
			DefaultFunc(getDefaultPath),
		schema.String("chart", "Name of the chart in a Helm repository."),
		schema.String("target_revision", "Branch, tag, commit or chart version. `HEAD` when omitted."),
		schema.String("tag_prefix", "Consider only the Git tags with this prefix when `target_revision` is a version constraint.").Since("3.5"),
		schema.String("ref", "Name under which other sources can use this one's files, as `$NAME/path`.").Since("2.6"),
		schema.String("name", "Name to show for this source.").Since("2.14"),
	).Append(newToolFields()...)
}

// getDefaultPath plans an omitted path. A source with only a ref gets no path,
// because "." would deploy the repository's root. An existing ref or chart keeps its
// path of "." or "", because a change would deploy or prune objects.
func getDefaultPath(prior, config schema.Value) schema.Value {
	chart, ref, priorPath := config.Get("chart"), config.Get("ref"), prior.Get("path").AsString()
	hadNoPath := !prior.IsNull() && priorPath == ""
	switch {
	case priorPath == "." && prior.Get("ref").AsString() != "":
	case ref.IsUnknown(), chart.IsUnknown() && (hadNoPath || ref.AsString() != ""):
		return schema.Unknown()
	case chart.AsString() != "" && hadNoPath, chart.AsString() == "" && ref.AsString() != "":
		return schema.Value{}
	}
	return schema.StringValue(".")
}

func newToolFields() schema.Fields {
	return schema.NewFields(newHelmBlock(), newKustomizeBlock(), newDirectoryBlock(), newPluginBlock())
}

func newHelmBlock() *schema.Field {
	return schema.Block("helm", "Options for Helm.",
		schema.String("release_name", "Name of the release. The application's when omitted."),
		newStringListField("value_files", "Values files; later ones take precedence."),
		schema.Bool("ignore_missing_value_files", "Skip files in `value_files` that do not exist."),
		schema.String("values", "Values as YAML text."),
		schema.JSON("values_object", "Values as a JSON object, from `jsonencode()`. Argo CD then ignores `values`.").WithValidator(validateJSONObject).Since("2.8"),
		schema.Blocks("parameter", "A single value, as with `--set`.",
			schema.String("name", "Path of the value.").MergeKey(),
			schema.String("value", "The value."),
			schema.Bool("force_string", "Keep the value a string, as with `--set-string`."),
		).Key("parameters").Unordered(),
		schema.Blocks("file_parameter", "A value read from a file, as with `--set-file`.",
			schema.String("name", "Path of the value.").Required().MergeKey(),
			schema.String("path", "File in the repository.").Required(),
		).Key("fileParameters").Unordered(),
		schema.Bool("pass_credentials", "Send the repository's credentials to every domain that dependencies come from."),
		schema.Bool("skip_crds", "Skip the chart's CRDs."),
		schema.Bool("skip_schema_validation", "Do not check the values against the chart's schema.").Since("2.14"),
		schema.Bool("skip_tests", "Skip the chart's tests.").Since("2.14"),
		schema.String("version", "Major version of Helm, such as `v3`."),
		schema.String("namespace", "Namespace to render for. The destination's when omitted.").Since("2.13"),
		newKubeVersionField(), newAPIVersionsField(),
	)
}

func newKubeVersionField() *schema.Field {
	return schema.String("kube_version", "Kubernetes version to render for. The destination's when omitted.").Since("2.13")
}

func newAPIVersionsField() *schema.Field {
	return newStringListField("api_versions", "API versions to render for, as `[group/]version/kind`. The destination's when omitted.").Since("2.13")
}

func newKustomizeBlock() *schema.Field {
	return schema.Block("kustomize", "Options for Kustomize.",
		schema.String("name_prefix", "Prefix for the name of every object."),
		schema.String("name_suffix", "Suffix for the name of every object."),
		schema.String("namespace", "Namespace for every object.").Since("2.7"),
		newStringSetField("images", "Image overrides, as `[old=]new[:tag]`."),
		schema.String("common_labels", "Labels for every object.").Map(),
		schema.Bool("force_common_labels", "Let `common_labels` overwrite existing labels."),
		schema.Bool("label_without_selector", "Do not add `common_labels` to selectors and templates.").Since("2.11"),
		schema.Bool("label_include_templates", "With `label_without_selector`, still label templates.").Since("3.0"),
		schema.String("common_annotations", "Annotations for every object.").Map(),
		schema.Bool("force_common_annotations", "Let `common_annotations` overwrite existing annotations."),
		schema.Bool("common_annotations_envsubst", "Expand build variables in `common_annotations`.").Since("2.7"),
		newStringListField("components", "Components to add, as relative paths.").Since("2.10"),
		schema.Bool("ignore_missing_components", "Skip `components` that do not exist.").Since("3.0"),
		schema.Blocks("replicas", "A replica count to override.",
			schema.String("name", "Name of the Deployment or StatefulSet.").Required().MergeKey(),
			schema.IntOrString("count", "Number of replicas.").Required().KeepZeroValue(),
		).Since("2.7"),
		schema.Blocks("patches", "A patch; they apply in order.",
			schema.String("patch", "The patch, as YAML or JSON text."),
			schema.String("path", "File that contains the patch."),
			schema.Bool("options", "Options such as `allowNameChange`.").Map(),
			schema.Block("target", "Objects to patch. Those that the patch names when omitted.",
				schema.String("group", "Target API group."),
				schema.String("version", "Target API version."),
				schema.String("kind", "Target kind."),
				schema.String("name", "Target name."),
				schema.String("namespace", "Target namespace."),
				schema.String("label_selector", "Selector on the target's labels."),
				schema.String("annotation_selector", "Selector on the target's annotations."),
			),
		).Since("2.9"),
		schema.String("version", "Version of Kustomize, among those installed in Argo CD."),
		newKubeVersionField(), newAPIVersionsField(),
	)
}

func newDirectoryBlock() *schema.Field {
	variable := schema.NewFields(
		schema.String("name", "Name of the variable.").SendZeroValue().MergeKey(),
		schema.String("value", "Value of the variable.").SendZeroValue(),
		schema.Bool("code", "Read the value as Jsonnet, not as a string."),
	)
	return schema.Block("directory", "Options for a directory of plain manifests.",
		schema.Bool("recurse", "Read subdirectories too."),
		schema.String("include", "Glob of the files to read."),
		schema.String("exclude", "Glob of the files to skip."),
		schema.Bool("disable_extension_filter", "Read files of any extension, not only `.yaml`, `.yml`, `.json` and `.jsonnet`.").Since("3.6"),
		schema.Block("jsonnet", "Options for Jsonnet files.",
			schema.Blocks("ext_var", "An external variable.", variable...).Key("extVars"),
			schema.Blocks("tla", "A top-level argument.", variable...).Key("tlas").Unordered(),
			newStringListField("libs", "Directories to search for imports."),
		),
	)
}

func newPluginBlock() *schema.Field {
	return schema.Block("plugin", "Options for a config management plugin.",
		schema.String("name", "Name of the plugin. Argo CD discovers one when omitted."),
		schema.Blocks("env", "An environment variable for the plugin.",
			schema.String("name", "Name of the variable.").SendZeroValue().MergeKey(),
			schema.String("value", "Value of the variable.").SendZeroValue(),
		).Unordered(),
		schema.Blocks("parameter", "A parameter for the plugin.",
			schema.String("name", "Name of the parameter.").MergeKey(),
			schema.String("string", "Value, if it is a string.").KeepZeroValue(),
			schema.String("array", "Value, if it is a list.").List(),
			schema.String("map", "Value, if it is a map.").Map(),
		).Key("parameters").Since("2.6"),
	)
}
