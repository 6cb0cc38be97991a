package sensitive

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/redact"
)

// Rules extends the default decision. The zero value adds nothing to it.
type Rules struct {
	// Paths are masked regardless of their value, as are their copies in status.
	Paths fieldpath.Set
	// Values are secrets whose copies in status and annotations are masked.
	Values []string
}

// Result lists the masked fields of one object.
type Result struct {
	// Paths each end in a key: a list with a secret item is masked whole, so that no index shifts.
	Paths fieldpath.Set
	// Values are the secrets at Paths.
	Values []string
}

// Find returns the masked fields of object, which may contain document.Unknown.
func (r Rules) Find(object kube.Object) Result {
	f := finder{apiVersion: jsonobject.GetString(object, "apiVersion")}
	for _, path := range r.Paths {
		f.add(path, path.Find(object)...)
	}
	f.visitMembers(object, nil)
	for _, key := range kube.ListSecretAnnotations(object) {
		f.add(fieldpath.New("metadata", "annotations", key), jsonobject.Get[any](object, "metadata", "annotations", key))
	}
	if len(f.Paths) > 0 || len(r.Values) > 0 {
		f.Paths = append(f.Paths, r.findCopies(object, f.Result)...)
	}
	return f.Result
}

type finder struct {
	Result
	apiVersion string
}

func (f *finder) add(path fieldpath.Path, values ...any) {
	f.Paths = append(f.Paths, path.TrimItems())
	f.Values = appendTexts(f.Values, values)
}

// appendTexts appends the strings and numbers in v.
func appendTexts(texts []string, v any) []string {
	document.Walk(v, nil, func(_ fieldpath.Path, leaf any) bool {
		if text, isScalar := document.FormatScalar(leaf); isScalar && leaf != true && leaf != false {
			texts = append(texts, text)
		}
		return true
	})
	return texts
}

func (f *finder) visitMembers(members kube.Object, path fieldpath.Path) {
	for _, key := range document.ListKeys(members) {
		switch member := members[key]; {
		case key == "data" && members["kind"] == "Secret" && (members["apiVersion"] == "v1" || members["apiVersion"] == nil):
			f.addSecretData(member, path.AppendKey(key))
		case key == "stringData":
			f.add(path.AppendKey(key), member)
		case IsPublicObject(path, key), IsIdentifier(f.apiVersion, path, key) && document.IsScalar(member):
		case key == "value":
			f.visit(member, getPairName(members), path.AppendKey(key))
		default:
			f.visit(member, key, path.AppendKey(key))
		}
	}
	if len(path) == 0 && members["apiVersion"] == "v1" && members["kind"] == "Secret" {
		// They are masked even if absent, so that a token that a controller has yet to write is not read as null.
		f.Paths = append(f.Paths, fieldpath.New("data"), fieldpath.New("stringData"))
	}
}

func (f *finder) addSecretData(data any, path fieldpath.Path) {
	f.add(path, data)
	for _, text := range appendTexts(nil, data) {
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			f.Values = append(f.Values, string(decoded))
		}
	}
}

// getPairName returns the name in a pair such as an environment variable, a Helm parameter or a JSON patch.
func getPairName(pair kube.Object) string {
	for _, key := range []string{"name", "path", "key"} {
		if name := jsonobject.GetString(pair, key); name != "" {
			return name
		}
	}
	return "value"
}

// IsPublicObject reports whether the default masks nothing at or below the member key of the object at path.
func IsPublicObject(path fieldpath.Path, key string) bool {
	if slices.Equal(path, fieldpath.New("metadata")) {
		return key != "annotations"
	}
	return !hasUserKeys(path) && slices.Contains([]string{"labels", "matchLabels", "nodeSelector", "openAPIV3Schema"}, key)
}

// IsIdentifier reports whether the default never masks a scalar in the member key
// of the object at path. Only a built-in kind is known to have no secret there.
func IsIdentifier(apiVersion string, path fieldpath.Path, key string) bool {
	if IsThirdParty(apiVersion) {
		return len(path) == 0 && (key == "apiVersion" || key == "kind")
	}
	return !hasUserKeys(path) && (strings.HasSuffix(key, "Name") || strings.HasSuffix(key, "IP") ||
		slices.Contains([]string{"apiVersion", "kind", "name", "namespace", "image", "type"}, key))
}

// IsThirdParty reports whether apiVersion is in a group that the Kubernetes project does not define.
func IsThirdParty(apiVersion string) bool {
	group, _, _ := strings.Cut(apiVersion, "/")
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

func hasUserKeys(path fieldpath.Path) bool { return slices.Equal(path, fieldpath.New("data")) }

func (f *finder) visit(v any, name string, path fieldpath.Path) {
	switch v := v.(type) {
	case kube.Object:
		f.visitMembers(v, path)
	case []any:
		itemName := name
		for index, item := range v {
			f.visit(item, itemName, path.AppendIndex(index))
			// In a command line, a flag names the argument after it.
			if itemName = name; isFlag(item) && index+1 < len(v) && !isFlag(v[index+1]) {
				itemName, _ = document.FormatScalar(item)
			}
		}
	default:
		if text, ok := document.FormatScalar(v); ok && (redact.IsSecret(name, text) || containsSecretJSON(text)) {
			f.add(path, v)
		}
	}
}

func isFlag(item any) bool {
	text, _ := item.(string)
	return strings.HasPrefix(text, "-") && !strings.ContainsAny(text, "= ")
}

func containsSecretJSON(text string) bool {
	var embedded kube.Object
	return strings.HasPrefix(text, "{") && json.Unmarshal([]byte(text), &embedded) == nil && len(Rules{}.Find(embedded).Values) > 0
}

// findCopies returns the annotations and status fields in which tools and controllers repeat a field of masked.
func (r Rules) findCopies(object kube.Object, masked Result) (paths fieldpath.Set) {
	// Names are public, although a Secret often repeats its own as a value.
	secrets := slices.DeleteFunc(slices.Concat(masked.Values, r.Values), func(secret string) bool {
		return secret == jsonobject.GetString(object, "metadata", "name") || secret == jsonobject.GetString(object, "metadata", "namespace")
	})
	visit := func(path fieldpath.Path, v any) bool {
		text, _ := v.(string)
		isCopy := r.matchesSpecRule(path) || len(masked.Paths) > 0 && IsObjectCopy(text) ||
			slices.ContainsFunc(secrets, func(secret string) bool { return containsSecret(text, secret) })
		if isCopy {
			paths = append(paths, path.TrimItems())
		}
		return !isCopy
	}
	document.Walk(jsonobject.GetObject(object, "metadata", "annotations"), fieldpath.New("metadata", "annotations"), visit)
	document.Walk(object["status"], fieldpath.New("status"), visit)
	return paths
}

// matchesSpecRule matches status.history[0].source.token for the rule spec.source.token,
// and so also finds values that the field no longer has.
func (r Rules) matchesSpecRule(path fieldpath.Path) bool {
	return path.HasPrefix(fieldpath.New("status")) && slices.ContainsFunc(r.Paths, func(rule fieldpath.Path) bool {
		rule = rule.TrimItems()
		return len(rule) > 1 && len(path) >= len(rule) && rule.HasPrefix(fieldpath.New("spec")) && path.HasSuffix(rule[1:].WithWildcardIndexes())
	})
}

// containsSecret requires a short secret to be the whole text, since it may occur in other text by chance.
func containsSecret(text, secret string) bool {
	const minEqualLength, minSubstringLength = 4, 8
	secret = strings.TrimSpace(secret)
	return len(secret) >= minSubstringLength && strings.Contains(text, secret) || len(secret) >= minEqualLength && text == secret
}

// IsObjectCopy reports whether text is a serialized object, such as kubectl's last applied configuration.
func IsObjectCopy(text string) bool {
	return strings.HasPrefix(text, "{") && strings.Contains(text, `"apiVersion"`)
}
