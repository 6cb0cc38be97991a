package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// applicationSetSpec has the fields that generateApplications reads. Numbers in list elements are
// decoded as float64, as the controller does (GenerateParams in applicationset/generators/list.go).
type applicationSetSpec struct {
	Generators []struct {
		List     *listGenerator        `json:"list"`
		Selector *metav1.LabelSelector `json:"selector"`
	} `json:"generators"`
	GoTemplate bool     `json:"goTemplate"`
	Options    []string `json:"goTemplateOptions"`
	Patch      string   `json:"templatePatch"`
	SyncPolicy struct {
		Preserve bool `json:"preserveResourcesOnDeletion"`
	} `json:"syncPolicy"`
}

type listGenerator struct {
	Elements []json.RawMessage `json:"elements"`
	YAML     string            `json:"elementsYaml"`
	Template argocd.Object     `json:"template"`
}

// generateApplications renders an ApplicationSet that has only list generators and plain templates
// (RenderTemplateParams in applicationset/utils/utils.go). An inexact preview would report the wrong
// applications as deleted, so any feature that the controller might evaluate differently is an error.
func generateApplications(applicationSet argocd.Object) ([]argocd.Object, error) {
	spec, err := convertTo[applicationSetSpec](jsonobject.GetObject(applicationSet, "spec"))
	if err != nil {
		return nil, err
	}
	if spec.Patch != "" {
		return nil, errors.New("template_patch is set")
	}
	var apps []argocd.Object
	for _, generator := range spec.Generators {
		if generator.List == nil {
			return nil, errors.New("only list generators are supported")
		}
		if !isEmptyTemplate(generator.List.Template) {
			return nil, errors.New("a list generator has a template")
		}
		parameterSets, err := generator.List.listParameters(spec.GoTemplate)
		if err == nil && generator.Selector != nil {
			parameterSets, err = selectParameters(parameterSets, generator.Selector)
		}
		if err != nil {
			return nil, err
		}
		for _, parameters := range parameterSets {
			app, err := spec.renderApplication(applicationSet, parameters)
			if err != nil {
				return nil, err
			}
			apps = append(apps, app)
		}
	}
	return apps, nil
}

// isEmptyTemplate is also true if fields has only the empty values that argocd-server adds.
func isEmptyTemplate(fields argocd.Object) bool {
	if fields == nil {
		return true
	}
	actual, empty := argocd.Object{"template": fields}, argocd.Object{"template": argocd.Object{}}
	addRequiredFields(actual)
	addRequiredFields(empty)
	return reflect.DeepEqual(actual, empty)
}

// listParameters returns the parameters of each application.
func (g listGenerator) listParameters(goTemplate bool) ([]argocd.Object, error) {
	var parameterSets, fromYAML []argocd.Object
	for _, element := range g.Elements {
		var parameters argocd.Object
		if err := json.Unmarshal(element, &parameters); err != nil {
			return nil, errors.New("a list element is not an object")
		}
		if !goTemplate {
			if values := jsonobject.GetObject(parameters, "values"); values != nil {
				delete(parameters, "values")
				for key, value := range values {
					parameters["values."+key] = value
				}
			}
			if _, hasOnlyStrings := convertToLabels(parameters); !hasOnlyStrings || parameters["values"] != nil {
				return nil, errors.New("a list element has a value that is not a string, and go_template is false")
			}
		}
		parameterSets = append(parameterSets, parameters)
	}
	if err := yaml.Unmarshal([]byte(g.YAML), &fromYAML); err != nil {
		return nil, errors.New("elements_yaml is not a list of objects")
	}
	return append(parameterSets, fromYAML...), nil
}

func convertToLabels(parameters argocd.Object) (labelSet labels.Set, hasOnlyStrings bool) {
	labelSet = labels.Set{}
	for key, value := range parameters {
		if labelSet[key], hasOnlyStrings = value.(string); !hasOnlyStrings {
			return nil, false
		}
	}
	return labelSet, true
}

func selectParameters(parameterSets []argocd.Object, labelSelector *metav1.LabelSelector) ([]argocd.Object, error) {
	selector, err := metav1.LabelSelectorAsSelector(labelSelector)
	if err != nil {
		return nil, fmt.Errorf("selector is not a valid label selector: %w", err)
	}
	var selected []argocd.Object
	for _, parameters := range parameterSets {
		labelSet, hasOnlyStrings := convertToLabels(parameters)
		if !hasOnlyStrings {
			return nil, errors.New("selector is set, and a list element has a value that is not a string")
		}
		if selector.Matches(labelSet) {
			selected = append(selected, parameters)
		}
	}
	return selected, nil
}

func (s applicationSetSpec) renderApplication(applicationSet, parameters argocd.Object) (argocd.Object, error) {
	if len(parameters) == 0 {
		return nil, errors.New("a list element is empty")
	}
	expand := func(text string) (string, error) { return replacePlaceholders(text, parameters) }
	if s.GoTemplate {
		expand = func(text string) (string, error) { return s.executeTemplate(text, parameters) }
	}
	app, err := renderObject(jsonobject.GetObject(applicationSet, "spec", "template"), expand)
	if err != nil {
		return nil, err
	}
	metadata := jsonobject.EnsureObject(app, "metadata")
	metadata["namespace"] = argocd.GetRef(applicationSet).Namespace
	if !s.SyncPolicy.Preserve && len(jsonobject.Get[[]any](metadata, "finalizers")) == 0 {
		metadata["finalizers"] = []any{argocd.CascadeFinalizer}
	}
	return app, nil
}

// renderObject returns a copy in which every key and string is expanded.
func renderObject(object argocd.Object, expand func(string) (string, error)) (argocd.Object, error) {
	rendered := make(argocd.Object, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		name, err := expand(key)
		if err != nil {
			return nil, err
		}
		if rendered[name], err = renderValue(object[key], expand); err != nil {
			return nil, err
		}
	}
	return rendered, nil
}

func renderValue(value any, expand func(string) (string, error)) (any, error) {
	switch value := value.(type) {
	case string:
		return expand(value)
	case argocd.Object:
		return renderObject(value, expand)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			var err error
			if items[i], err = renderValue(item, expand); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		return value, nil
	}
}

// replacePlaceholders replaces each {{name}} for which parameters has a string, and leaves the others.
func replacePlaceholders(text string, parameters argocd.Object) (string, error) {
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(text, "{{")
		out.WriteString(before)
		if !opened {
			return out.String(), nil
		}
		tag, after, closed := strings.Cut(rest, "}}")
		if !closed || strings.Contains(tag, "\n") {
			return "", errors.New("template has a placeholder that is not closed on its line")
		}
		name := strings.TrimSpace(tag)
		value, isDefined := parameters[name].(string)
		if !isDefined || name == "" {
			value = "{{" + tag + "}}"
		}
		out.WriteString(value)
		text = after
	}
}

// executeTemplate runs a Go template. One that calls a function that Argo CD adds fails to parse.
func (s applicationSetSpec) executeTemplate(text string, parameters argocd.Object) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	parsed := template.New("template").Funcs(template.FuncMap{
		"slice": func(...any) (string, error) { return "", errors.New("this function is redefined by Argo CD") },
	})
	for _, option := range s.Options {
		// An unknown option would panic.
		if !slices.Contains([]string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}, option) {
			return "", fmt.Errorf("go_template_options has the unsupported value %q", option)
		}
		parsed.Option(option)
	}
	if _, err := parsed.Parse(text); err != nil {
		return "", err
	}
	var out strings.Builder
	err := parsed.Execute(&out, parameters)
	return out.String(), err
}
