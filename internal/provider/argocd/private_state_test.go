package argocd

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/engine"
)

// encodePrivateStateV1 returns the private state of format version 1 for a resource that stored data.
func encodePrivateStateV1(t *testing.T, data string) []byte {
	t.Helper()
	inner, err := json.Marshal(map[string][]byte{"d": []byte(data)})
	requireNoError(t, err)
	outer, err := json.Marshal(map[string][]byte{"tiphys": inner})
	requireNoError(t, err)
	return outer
}

func TestPrivateStateV1KeepsTheOriginOfCredentials(t *testing.T) {
	t.Parallel()
	for _, res := range []*resource{newRepositoryResource(), newCredentialTemplateResource(), newClusterResource()} {
		for _, expected := range []string{"created", "imported"} {
			var op engine.Operation
			res.UpgradePrivateState([]byte(expected), &op.PrivateState)
			if actual := op.PrivateState.Get[credentialPrivate](credentialPrivateKey).Origin; actual != expected {
				t.Errorf("%s: the origin is %q, expected %q", res.Name, actual, expected)
			}
		}
	}
}

func TestPrivateStateV1KeepsPendingRevocations(t *testing.T) {
	t.Parallel()
	runOnTokenKinds(t, "the next apply revokes the replaced token", func(t *testing.T, f tokenFixture) {
		replaced, current := f.createToken(""), f.createToken("")
		currentID, owner := current.Attr("id"), fmt.Sprintf(`{"account":%q}`, f.name)
		if f.isProjectToken() {
			owner = fmt.Sprintf(`{"project":%q,"role":"ci"}`, f.name)
		}
		current.Private = encodePrivateStateV1(t, fmt.Sprintf(`[{"holder":%s,"id":%q}]`, owner, replaced.Attr("id")))
		current.MustApply(f.ownerHCL)
		f.waitForTokenIDs(currentID)
	})
}
