package validation

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
)

const managedByURLAnnotation = "argocd.argoproj.io/managed-by-url"

// errorList collects all errors of an object, so that one run reports them all.
type errorList []error

func (l *errorList) addf(format string, args ...any) { *l = append(*l, fmt.Errorf(format, args...)) }

// checkUnique adds an error for each item whose key is a duplicate and not empty.
func checkUnique[T any](errs *errorList, itemName string, items []T, getKey func(T) string) {
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		key := getKey(item)
		switch {
		case key == "" || !seen[key]:
			seen[key] = true
		case strings.Contains(key, "://"):
			errs.addf("%s %q is listed twice", itemName, credential.StripURLCredentials(key))
		default:
			errs.addf("%s %q is listed twice", itemName, key)
		}
	}
}

func getStringKey(s string) string { return s }

// Validate returns the errors in the application that do not depend on its project.
func (a Application) Validate() error {
	var errs errorList
	if d := a.Spec.Destination; (d.Server == "") == (d.Name == "") {
		errs.addf("the destination must have either a server or a name")
	}
	if address := a.Metadata.Annotations[managedByURLAnnotation]; address != "" {
		if parsed, err := url.Parse(address); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
			errs.addf("the annotation %s must be an http or https URL", managedByURLAnnotation)
		}
	}
	checkUnique(&errs, "source name", a.Spec.Sources, func(s Source) string { return s.Name })
	if h := a.Spec.Hydrator; h != nil {
		if h.Dry.RepoURL == "" || h.Sync.Branch == "" {
			errs.addf("the source hydrator needs a repository URL and a branch to sync from")
		}
		return errors.Join(errs...)
	}
	for i, s := range a.Sources() {
		isRef := s.Ref != "" && len(a.Spec.Sources) > 0
		if s.RepoURL == "" || (s.Path == "" && s.Chart == "" && !isRef) {
			errs.addf("source %d needs a repository URL, and a path or a chart", i+1)
		}
		if s.Chart != "" && s.TargetRevision == "" {
			errs.addf("source %d needs a target revision, because it is a chart", i+1)
		}
	}
	return errors.Join(errs...)
}

// Validate follows ValidateProject in pkg/apis/application/v1alpha1/app_project_types.go.
// argocd-server cannot issue or revoke the tokens of an invalid project, and ignores invalid policies.
func (p Project) Validate() error {
	var errs errorList
	const denyAll = "!*"
	for _, d := range p.Spec.Destinations {
		if slices.Contains([]string{d.Server, d.Name, d.Namespace}, denyAll) {
			errs.addf("a destination has the pattern %q, which denies everything", denyAll)
		}
	}
	if slices.Contains(p.Spec.SourceRepos, denyAll) {
		errs.addf("a source repository has the pattern %q, which denies everything", denyAll)
	}
	checkUnique(&errs, "destination", p.Spec.Destinations, func(d Destination) string { return cmp.Or(d.Server, d.Name) + "/" + d.Namespace })
	checkUnique(&errs, "source repository", p.Spec.SourceRepos, getStringKey)
	checkUnique(&errs, "source namespace", p.Spec.SourceNamespaces, getStringKey)

	checkUnique(&errs, "role", p.Spec.Roles, func(r Role) string { return r.Name })
	for _, role := range p.Spec.Roles {
		role.validate(&errs, p.Metadata.Name)
	}

	checkUnique(&errs, "sync window", p.Spec.Windows, func(w Window) string {
		return fmt.Sprint(w, " ", w.TimeZone, " ", w.Applications, w.Clusters, w.Namespaces, w.MatchAll)
	})
	for _, w := range p.Spec.Windows {
		if err := w.validate(); err != nil {
			errs.addf("invalid %s: %w", w, err)
		}
	}

	checkUnique(&errs, "service account destination", p.Spec.ServiceAccounts, func(s ServiceAccount) string { return s.Server + "/" + s.Namespace })
	for _, account := range p.Spec.ServiceAccounts {
		account.validate(&errs)
	}
	return errors.Join(errs...)
}

func (s ServiceAccount) validate(errs *errorList) {
	if strings.TrimSpace(s.Name) == "" || strings.ContainsAny(s.Name, `!*[]{}\/`) {
		errs.addf("default_service_account must be the name of a service account, got %q", s.Name)
	}
	for _, pattern := range []string{s.Server, s.Namespace} {
		if _, err := glob.Compile(pattern); err != nil || strings.Contains(pattern, "!") {
			errs.addf("service account %q: %q must be a glob pattern without negation", s.Name, pattern)
		}
	}
}

func (r Role) validate(errs *errorList, project string) {
	if !regexp.MustCompile(`^[[:alnum:]]([\w-]*[[:alnum:]])?$`).MatchString(r.Name) {
		errs.addf("invalid role name %q: use letters and digits, with - or _ only between them", r.Name)
	}
	checkUnique(errs, "policy", r.Policies, getStringKey)
	objectPattern := regexp.MustCompile(`^` + regexp.QuoteMeta(project) + `(/[\w*.-]+){1,2}$`)
	for _, policy := range r.Policies {
		if err := validatePolicy(policy, "proj:"+project+":"+r.Name, objectPattern); err != nil {
			errs.addf("invalid policy rule %q: %w", policy, err)
		}
	}
	checkUnique(errs, "group", r.Groups, getStringKey)
	for _, group := range r.Groups {
		if !isValidGroup(group) {
			errs.addf("invalid group %q: it must be one line with no space around it, in double quotes if it contains a comma", group)
		}
	}
}

func validatePolicy(policy, subject string, objectPattern *regexp.Regexp) error {
	terms := splitPolicy(policy)
	if len(terms) != 6 || terms[0] != "p" || strings.ContainsAny(policy, "\"\r\n") {
		return errors.New("a policy must have the form \"p, subject, resource, action, object, effect\"")
	}
	resources := []string{"applications", "applicationsets", "clusters", "exec", "logs", "repositories"}
	switch resource, action, object, effect := terms[2], terms[3], terms[4], terms[5]; {
	case terms[1] != subject:
		return fmt.Errorf("the subject must be %s, got %q", subject, terms[1])
	case !slices.Contains(resources, resource):
		return fmt.Errorf("the resource must be one of %s, got %q", strings.Join(resources, ", "), resource)
	case !isValidAction(action):
		return fmt.Errorf("%q is not an action", action)
	case !objectPattern.MatchString(object):
		return fmt.Errorf("the object must be PROJECT/NAME or PROJECT/NAMESPACE/NAME, within this project, got %q", object)
	case effect != allow && effect != deny:
		return fmt.Errorf(`the effect must be "allow" or "deny", got %q`, effect)
	}
	return nil
}

func isValidAction(action string) bool {
	if verb, _, qualified := strings.Cut(action, "/"); qualified {
		return slices.Contains([]string{"action", "update", "delete"}, verb)
	}
	return slices.Contains([]string{"*", "get", "create", "update", "delete", "sync", "override", "rollback"}, action)
}

func isValidGroup(group string) bool {
	name, forbidden := group, "\"\r\n\t,"
	if len(group) > 1 && group[0] == '"' && group[len(group)-1] == '"' {
		name, forbidden = group[1:len(group)-1], "\"\r\n\t"
	}
	return name != "" && group == strings.TrimSpace(group) && !strings.ContainsAny(name, forbidden)
}

// NormalizePolicy returns policy in the representation that argocd-server stores.
func NormalizePolicy(policy string) string { return strings.Join(splitPolicy(policy), ", ") }

func splitPolicy(policy string) []string {
	terms := strings.Split(policy, ",")
	for i, term := range terms {
		terms[i] = strings.Trim(term, " ")
	}
	return terms
}
