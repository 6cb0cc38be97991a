package lifecycle

import (
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/kube"
)

func TestBuildMergePatch(t *testing.T) {
	t.Parallel()
	from := kube.Object{"values": kube.Object{"kept": "a", "keptNull": nil, "changed": "a", "removed": "a", "removedNull": nil}}
	to := kube.Object{"values": kube.Object{"kept": "a", "keptNull": nil, "changed": "b", "added": "a"}}
	acctest.AssertEqual(t, buildMergePatch(from, to), "values: {changed: b, added: a, removed: null, removedNull: null}")
}
