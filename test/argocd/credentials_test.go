package argocd_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

// readCredentialExamples joins examples, with the test's own name for the names that they share.
func readCredentialExamples(t *testing.T, name string, paths ...string) string {
	t.Helper()
	var joined strings.Builder
	for _, path := range paths {
		joined.WriteString(acctest.ReadExample(t, "argocd/"+path))
	}
	return strings.NewReplacer(
		`= "edge"`, `= "`+name+`"`,
		`= "production"`, `= "`+name+`"`,
		"stage=production", "stage="+name,
		`["retail"]`, `["`+name+`"]`,
		"git.example.com", name+".example.com",
	).Replace(joined.String())
}

func TestCredentialExamplesKeepSecretsOutOfState(t *testing.T) {
	t.Parallel()
	lab, name := acctest.Connect(t), acctest.GenerateName("edge")
	ca, err := os.ReadFile(lab.CertFile)
	if err != nil {
		t.Fatal(err)
	}
	server, repo := lab.CreateClusterURL(), lab.BuildRepoURL("private/"+name)
	w := lab.NewWorkspace(readCredentialExamples(t, name,
		"resources/argocd_cluster/resource.tf", "resources/argocd_repository/resource.tf", "resources/argocd_repository_credentials/resource.tf",
	)).SkipIfVersionBelow("1.11", "1.11")
	for variable, value := range map[string]string{
		"edge_server": server, "edge_ca": string(ca), "edge_token": lab.KubeToken,
		"repository_url": repo, "shop_url": repo, "repository_token": "letmein", "team_token": "letmein",
	} {
		w.SetEnv("TF_VAR_"+variable, value)
	}
	w.Apply()
	w.WriteFile("data.tf", readCredentialExamples(t, name,
		"data-sources/argocd_cluster/data-source.tf", "data-sources/argocd_clusters/data-source.tf",
		"data-sources/argocd_repository/data-source.tf", "data-sources/argocd_repositories/data-source.tf"))
	if output := w.Apply(); !strings.Contains(output, "0 added, 0 changed, 0 destroyed") {
		t.Errorf("the second apply changed something:\n%s", output)
	}
	acctest.AssertEqual(t, []any{w.ReadOutput("edge_server"), w.ReadOutput("production_servers"), w.ReadOutput("shop_connection")},
		fmt.Sprintf(`[%[1]q, [%[1]q], Successful]`, server))
	if urls, _ := w.ReadOutput("git_urls").([]any); !slices.Contains(urls, any(repo)) {
		t.Errorf("%s is not among %v", repo, urls)
	}
	for _, secret := range []string{"letmein", lab.KubeToken} {
		if strings.Contains(w.ReadStateFile()+w.CombinedOutput(), secret) {
			t.Errorf("state or output contains %q", secret)
		}
	}
	w.Destroy()
}

func TestQueriedClustersAndRepositoriesImportWithNoChange(t *testing.T) {
	t.Parallel()
	lab, name := acctest.Connect(t), acctest.GenerateName("found")
	w := lab.NewWorkspace(`provider "argocd" {}`).SkipIfVersionBelow("1.14", "")
	lab.Argo.Create("/api/v1/clusters", fmt.Sprintf(
		`{server: %q, labels: {stage: %s}, shard: 0, namespaces: [shop], config: {bearerToken: %q, tlsClientConfig: {insecure: true, serverName: localhost}}}`,
		lab.CreateClusterURL(), name, lab.KubeToken))
	lab.Argo.Create("/api/v1/repositories", fmt.Sprintf(`{repo: %q, project: %s, username: git, password: letmein, enableLfs: true}`, lab.BuildRepoURL(name), name))
	w.WriteFile("all.tfquery.hcl", readCredentialExamples(t, name,
		"list-resources/argocd_cluster/list-resource.tfquery.hcl", "list-resources/argocd_repository/list-resource.tfquery.hcl"))
	if result := w.Run("query", "-generate-config-out=found.tf"); result.ExitCode != 0 {
		t.Fatal(result.Output)
	}
	if output := w.Apply(); !strings.Contains(output, "2 imported, 0 added, 0 changed, 0 destroyed") {
		t.Errorf("the import changed something:\n%s", output)
	}
	w.Destroy()
}
