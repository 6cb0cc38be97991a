package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

var errDeletedDuringWait = errors.New("the application was deleted during the wait")

// newWaitLogger returns a function that logs status, unless it equals that of the previous call.
func newWaitLogger(ctx context.Context, message, name string) func(status string) {
	var previous string
	return func(status string) {
		if status != previous {
			previous = status
			slog.DebugContext(ctx, message, "name", name, "status", status)
		}
	}
}

// summarizeStatus describes app for the log. It omits messages, which can contain secrets.
func summarizeStatus(app argocd.Object) string {
	return fmt.Sprintf("sync=%s health=%s operation=%s finalizers=%v", getAtPath[string](app, "status.sync.status"), getAtPath[string](app, "status.health.status"),
		getAtPath[string](app, "status.operationState.phase"), jsonobject.GetStrings(app, "metadata", "finalizers"))
}

// watchApplication calls isDone with each version of the application that ref identifies,
// until it returns true or an error. A deletion is errDeletedDuringWait.
func watchApplication(ctx context.Context, apps argocd.Applications, ref argocd.Ref, goal string, isDone func(argocd.Object) (bool, error)) error {
	logStatus := newWaitLogger(ctx, "waiting for application "+goal, ref.Name)
	return apps.Watch(ctx, ref, func(app argocd.Object) (bool, error) {
		if app == nil || !ref.Identifies(app) {
			logStatus("deleted")
			return false, errDeletedDuringWait
		}
		logStatus(summarizeStatus(app))
		return isDone(app)
	})
}

// waitUntilHealthy waits until the spec of written is synced and healthy, or its
// sync has failed with no retry left. It returns the last version that it received.
func waitUntilHealthy(ctx context.Context, apps argocd.Applications, written argocd.Object) (argocd.Object, error) {
	readiness, last := newApplicationReadiness(written), written
	err := watchApplication(ctx, apps, argocd.GetRef(written), "health", func(app argocd.Object) (bool, error) {
		last = app
		return readiness.evaluateStatus(app)
	})
	if err == nil || errors.Is(err, errDeletedDuringWait) || errors.Is(err, context.Canceled) {
		return last, err
	}
	return last, fmt.Errorf("application %q did not become synced and healthy: %w%s", argocd.GetName(last), err, readiness.describeStatus(ctx, apps, last))
}

func waitForDeletion(ctx context.Context, apps argocd.Applications, ref argocd.Ref) error {
	var last argocd.Object
	err := watchApplication(ctx, apps, ref, "deletion", func(app argocd.Object) (bool, error) {
		last = app
		return false, apps.TerminateRetries(ctx, app)
	})
	if errors.Is(err, errDeletedDuringWait) {
		return nil
	}
	if err != nil && last != nil {
		reasons := formatConditions(last)
		if isOperationRunning(last) {
			reasons = append(reasons, "Argo CD deletes it once its running sync has ended; `argocd app terminate-op` terminates the sync.")
		}
		return maskError(last, fmt.Errorf("application %q is still being deleted, blocked by the finalizers %q: %w%s",
			ref.Name, jsonobject.GetStrings(last, "metadata", "finalizers"), err, formatBulletList(reasons)))
	}
	return err
}

// describeStatus returns the status, conditions and failing objects of app, for an error.
func (r applicationReadiness) describeStatus(ctx context.Context, apps argocd.Applications, app argocd.Object) string {
	summary := fmt.Sprintf("It is %s and %s.", jsonobject.GetString(app, "status", "sync", "status"), jsonobject.GetString(app, "status", "health", "status"))
	switch {
	case isOperationRunning(app):
		summary = "A sync is in progress: " + cmp.Or(jsonobject.GetString(app, "status", "operationState", "message"), "the controller has not started it")
	case !r.isSpecCompared(app):
		summary = "The application controller has not compared this spec yet."
	case !jsonobject.IsSet(app, "spec", "syncPolicy", "automated") && jsonobject.GetString(app, "status", "sync", "status") == "OutOfSync":
		summary += " Nothing syncs it unless sync = true or sync_policy.automated is set."
	}
	return "\n\n" + summary + formatBulletList(append(formatConditions(app), listUnhealthyResources(ctx, apps, app)...))
}

func formatConditions(app argocd.Object) (lines []string) {
	for _, condition := range jsonobject.GetObjects(app, "status", "conditions") {
		lines = append(lines, jsonobject.GetString(condition, "type")+": "+jsonobject.GetString(condition, "message"))
	}
	return lines
}

func listUnhealthyResources(ctx context.Context, apps argocd.Applications, app argocd.Object) (lines []string) {
	for _, result := range jsonobject.GetObjects(app, "status", "operationState", "syncResult", "resources") {
		if phase := jsonobject.GetString(result, "hookPhase"); jsonobject.GetString(result, "status") == "SyncFailed" || phase == "Failed" || phase == "Error" {
			lines = append(lines, formatResourceName(result)+" failed: "+jsonobject.GetString(result, "message"))
		}
	}
	// The wait may have exhausted ctx. An error here must not replace the wait's error.
	const listTimeout = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), listTimeout)
	defer cancel()
	resources, err := apps.ListResources(ctx, app)
	if err != nil {
		resources = jsonobject.GetObjects(app, "status", "resources")
	}
	for _, resource := range resources {
		if health := jsonobject.GetString(resource, "health", "status"); health != "" && health != "Healthy" {
			lines = append(lines, strings.TrimSuffix(formatResourceName(resource)+" is "+health+": "+jsonobject.GetString(resource, "health", "message"), ": "))
		}
	}
	return lines
}

func formatResourceName(resource argocd.Object) string {
	return jsonobject.GetString(resource, "kind") + " " + strings.TrimPrefix(jsonobject.GetString(resource, "namespace")+"/"+jsonobject.GetString(resource, "name"), "/")
}

func formatBulletList(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n\n  - " + strings.Join(lines, "\n  - ")
}

// applicationReadiness evaluates an application's status, unless it describes an earlier spec.
type applicationReadiness struct {
	generation int64
	// priorSyncStartedAt is the start time of the sync that was already in the status at the write.
	priorSyncStartedAt string
	// comparedFields are the fields that the controller copies from the spec into the status.
	comparedFields schema.Fields
}

func newApplicationReadiness(written argocd.Object) applicationReadiness {
	spec := newApplicationSpecFields()
	return applicationReadiness{
		generation:         jsonobject.Get[int64](written, "metadata", "generation"),
		priorSyncStartedAt: jsonobject.GetString(written, "status", "operationState", "startedAt"),
		comparedFields:     schema.NewFields(spec.Find("source"), spec.Find("source_hydrator"), spec.Find("ignore_difference")),
	}
}

// evaluateStatus reports whether app is synced and healthy. An error is a failure that waiting cannot resolve.
func (r applicationReadiness) evaluateStatus(app argocd.Object) (done bool, err error) {
	if jsonobject.Get[int64](app, "metadata", "generation") < r.generation || isOperationRunning(app) {
		return false, nil
	}
	status := jsonobject.GetObject(app, "status")
	if hydration := jsonobject.GetObject(status, "sourceHydrator", "currentOperation"); r.isFieldEqual("sourceHydrator", jsonobject.GetObject(app, "spec"), hydration) &&
		jsonobject.GetString(hydration, "phase") == "Failed" {
		return false, fmt.Errorf("source hydration failed: %s", jsonobject.GetString(hydration, "message"))
	}
	isCompared, isSynced := r.isSpecCompared(app), jsonobject.GetString(status, "sync", "status") == "Synced"
	if failure := getOperationError(app); failure != nil {
		state := jsonobject.GetObject(status, "operationState")
		result := jsonobject.GetObject(state, "syncResult")
		isForCurrentSpec := result == nil || jsonobject.IsSet(app, "spec", "sourceHydrator") || r.hasEqualSources(jsonobject.GetObject(app, "spec"), result)
		// The controller does not repeat a failed sync of the same sources and
		// revisions (alreadyAttemptedSync in controller/appcontroller.go).
		isFinal := isCompared && !isSynced && result != nil && formatRevisions(result) == formatRevisions(jsonobject.GetObject(status, "sync"))
		if isForCurrentSpec && (jsonobject.GetString(state, "startedAt") != r.priorSyncStartedAt || isFinal) {
			return false, failure
		}
	}
	return isCompared && isSynced && jsonobject.GetString(status, "health", "status") == "Healthy", nil
}

// isSpecCompared reports whether the controller has compared the current spec of app.
func (r applicationReadiness) isSpecCompared(app argocd.Object) bool {
	spec, compared := jsonobject.GetObject(app, "spec"), jsonobject.GetObject(app, "status", "sync", "comparedTo")
	for _, key := range []string{"server", "name", "namespace"} {
		// The controller may fill in the cluster's address or name.
		if desired := jsonobject.GetString(spec, "destination", key); desired != jsonobject.GetString(compared, "destination", key) && (desired != "" || key == "namespace") {
			return false
		}
	}
	if jsonobject.IsSet(spec, "sourceHydrator") {
		return r.isFieldEqual("sourceHydrator", spec, jsonobject.GetObject(app, "status", "sourceHydrator", "lastSuccessfulOperation"))
	}
	return r.hasEqualSources(spec, compared) && r.isFieldEqual("ignoreDifferences", spec, compared)
}

func (r applicationReadiness) isFieldEqual(key string, a, b argocd.Object) bool {
	return r.comparedFields.SemanticEqual(r.comparedFields.Decode(argocd.Object{key: a[key]}), r.comparedFields.Decode(argocd.Object{key: b[key]}))
}

func (r applicationReadiness) hasEqualSources(a, b argocd.Object) bool {
	wrapSources := func(parent argocd.Object) argocd.Object {
		var sources []any
		for _, source := range getSources(parent) {
			sources = append(sources, source)
		}
		return argocd.Object{"sources": sources}
	}
	return r.isFieldEqual("sources", wrapSources(a), wrapSources(b))
}

func formatRevisions(parent argocd.Object) string {
	return cmp.Or(strings.Join(jsonobject.GetStrings(parent, "revisions"), ", "), jsonobject.GetString(parent, "revision"))
}

func isOperationRunning(app argocd.Object) bool {
	phase := jsonobject.GetString(app, "status", "operationState", "phase")
	return app["operation"] != nil || phase == "Running" || phase == "Terminating"
}

// getOperationError returns the error of a sync that failed with no retry left, or nil.
func getOperationError(app argocd.Object) error {
	state := jsonobject.GetObject(app, "status", "operationState")
	if phase := jsonobject.GetString(state, "phase"); phase == "Failed" || phase == "Error" {
		return fmt.Errorf("the sync failed: %s", jsonobject.GetString(state, "message"))
	}
	return nil
}
