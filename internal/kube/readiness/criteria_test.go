package readiness_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tiphys-tf/tiphys/internal/kube/readiness"
)

func TestEvaluate(t *testing.T) {
	requireField := func(path, pattern string) readiness.Criteria {
		f, err := readiness.NewField(path, pattern)
		if err != nil {
			t.Fatal(err)
		}
		return readiness.Criteria{Fields: []readiness.Field{f}}
	}
	isReady := readiness.Criteria{Conditions: []readiness.Condition{{Type: "Ready", Status: "True"}}}
	rollout := readiness.Criteria{Rollout: true}
	const (
		deployment  = "kind: Deployment, spec: {replicas: 2}, "
		statefulSet = "kind: StatefulSet, spec: {replicas: 2, updateStrategy: {rollingUpdate: {partition: "
	)
	for name, c := range map[string]struct {
		criteria         readiness.Criteria
		object, expected string
	}{
		"* requires a value":                    {requireField("status.ip", "*"), "status: {}", "status.ip is not set"},
		"* accepts an object":                   {requireField("status.lb", "*"), "status: {lb: {ip: a}}", ""},
		"a number is matched as text":           {requireField("status.n", "^3$"), "status: {'n': 3}", ""},
		"a wildcard requires every item":        {requireField("status.pods[*]", "up"), "status: {pods: [up, down]}", "does not match"},
		"a stale status matches no field":       {requireField("status.ip", "a"), "status: {observedGeneration: 1, ip: a}", "generation 2"},
		"a stale status does not affect spec":   {requireField("spec.ip", "a"), "spec: {ip: a}, status: {observedGeneration: 1}", ""},
		"a generation may be text":              {requireField("status.ip", "a"), "status: {observedGeneration: '1', ip: a}", "generation 2"},
		"a true condition is ready":             {isReady, "status: {conditions: [{type: Ready, status: 'True'}]}", ""},
		"a false condition reports its reason":  {isReady, "status: {conditions: [{type: Ready, status: 'False', reason: NoDisk}]}", "NoDisk"},
		"a stale condition is not ready":        {isReady, "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", "earlier generation"},
		"a rollout requires observedGeneration": {rollout, "kind: DaemonSet, status: {}", "generation 2"},
		"a rollout waits for old pods":          {rollout, deployment + "status: {observedGeneration: 2, replicas: 3, updatedReplicas: 2, availableReplicas: 2}", "1 old pods"},
		"a rollout waits for availability":      {rollout, deployment + "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 2}", "0 of 2 pods available"},
		"a Deployment finishes":                 {rollout, deployment + "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2}", ""},
		"a stalled Deployment fails":            {rollout, deployment + "status: {observedGeneration: 2, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}", "error: the rollout exceeded"},
		"a DaemonSet waits for every node":      {rollout, "kind: DaemonSet, status: {observedGeneration: 2, desiredNumberScheduled: 3, updatedNumberScheduled: 1}", "1 of 3"},
		"a StatefulSet waits for its revision":  {rollout, statefulSet + "0}}}, status: {observedGeneration: 2, readyReplicas: 2, updatedReplicas: 2, currentRevision: a, updateRevision: b}", "revision b"},
		"a StatefulSet stops at its partition":  {rollout, statefulSet + "1}}}, status: {observedGeneration: 2, readyReplicas: 2, updatedReplicas: 1, currentRevision: a, updateRevision: b}", ""},
		"OnDelete has no rollout":               {rollout, "kind: DaemonSet, spec: {updateStrategy: {type: OnDelete}}", "error: the update strategy"},
	} {
		t.Run(name, func(t *testing.T) {
			var object map[string]any
			if err := yaml.Unmarshal([]byte("{metadata: {generation: 2}, "+c.object+"}"), &object); err != nil {
				t.Fatal(err)
			}
			actual, err := c.criteria.Evaluate(object)
			if err != nil {
				actual = "error: " + err.Error()
			}
			if !strings.Contains(actual, c.expected) || (actual == "") != (c.expected == "") {
				t.Errorf("got %q, expected %q", actual, c.expected)
			}
		})
	}
}
