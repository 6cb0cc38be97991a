package argocd

import "github.com/tiphys-tf/tiphys/internal/schema"

func newSecretRefBlock(name, subject string) *schema.Field {
	return schema.Block(name, "The Secret that contains "+subject+".",
		schema.String("secret_name", "Name of the Secret.").Required(),
		schema.String("key", "Key in its data.").Required(),
	)
}

// scmFields are the settings that several SCM providers share.
type scmFields struct {
	api, token, insecure, ca, basicAuth, bearerToken, appSecret, allBranches, labels *schema.Field
}

func newSCMFields() scmFields {
	token := newSecretRefBlock("token_ref", "the token")
	return scmFields{
		api:      schema.String("api", "URL of the API."),
		token:    token,
		insecure: schema.Bool("insecure", "Accept any server certificate."),
		ca: schema.Block("ca_ref", "The ConfigMap that contains certificates to trust.",
			schema.String("config_map_name", "Name of the ConfigMap.").Required(),
			schema.String("key", "Key in its data.").Required(),
		).Since("2.13"),
		basicAuth: schema.Block("basic_auth", "Authenticate with a password.",
			schema.String("username", "Name of the user.").SendZeroValue(),
			newSecretRefBlock("password_ref", "the password"),
		),
		bearerToken: schema.Block("bearer_token", "Authenticate with a token.", token),
		appSecret:   schema.String("app_secret_name", "Repository credentials that contain a GitHub App, instead of a token.").Since("2.5"),
		allBranches: schema.Bool("all_branches", "Generate a result for every branch, not only the default one."),
		labels:      newStringListField("labels", "Select only the pull requests with all these labels.").RejectDroppedValues(),
	}
}

func newRequiredNameField(name, subject string) *schema.Field {
	return schema.String(name, "Name of the "+subject+".").Required()
}

func newSCMProviderBlock(template *schema.Field) *schema.Field {
	scm := newSCMFields()
	excludeArchived := schema.Bool("exclude_archived_repos", "Exclude archived repositories.").Since("3.5")
	return schema.Block("scm_provider", "Generates a result for each repository of an organisation on an SCM provider.",
		schema.Block("github", "Query GitHub.",
			newRequiredNameField("organization", "organisation"), scm.api, scm.token, scm.appSecret, scm.allBranches, excludeArchived,
		),
		schema.Block("gitlab", "Query GitLab.",
			schema.String("group", "ID or full path of the group.").Required(),
			schema.Bool("include_subgroups", "Include subgroups."),
			schema.Bool("include_shared_projects", "Include projects shared with the group. Argo CD does when omitted.").KeepZeroValue().Since("2.9"),
			schema.Bool("include_archived_repos", "Include archived projects.").Since("3.5"),
			schema.String("topic", "Select only the projects with this topic.").RejectDroppedValues().Since("2.9"),
			scm.api, scm.token, scm.allBranches, scm.insecure.Since("2.8"), scm.ca,
		),
		schema.Block("gitea", "Query Gitea.",
			newRequiredNameField("owner", "organisation or user"), scm.api.SendZeroValue(), scm.token, scm.allBranches, scm.insecure, excludeArchived,
		),
		schema.Block("bitbucket_cloud", "Query Bitbucket Cloud.",
			newRequiredNameField("owner", "workspace"), newRequiredNameField("user", "user to authenticate as"),
			newSecretRefBlock("app_password_ref", "the app password"), scm.allBranches,
		).Key("bitbucket"),
		schema.Block("bitbucket_server", "Query Bitbucket Server.",
			newRequiredNameField("project", "project"), scm.api.Required(), scm.basicAuth, scm.allBranches,
			scm.bearerToken.Since("2.13"), scm.insecure.Since("2.13"), scm.ca,
		),
		schema.Block("azure_devops", "Query Azure DevOps.",
			newRequiredNameField("organization", "organisation"), newRequiredNameField("team_project", "team project"),
			scm.api, newSecretRefBlock("access_token_ref", "the token"), scm.allBranches,
		).Key("azureDevOps").Since("2.5"),
		schema.Block("aws_code_commit", "Query AWS CodeCommit. An empty block uses the controller's own account and region.",
			schema.String("region", "AWS region to query."),
			schema.String("role", "IAM role to assume."),
			schema.Blocks("tag_filter", "A tag that repositories must have.",
				schema.String("key", "Key of the tag.").Required(),
				schema.String("value", "Value of the tag. Any when omitted.").RejectDroppedValues(),
			).Key("tagFilters"),
			scm.allBranches,
		).KeepEmptyBlock().Since("2.8"),
		schema.Blocks("filter", "Selects the repositories that meet all its conditions. One matching filter is enough.",
			schema.String("repository_match", "Regular expression for the repository's name.").RejectDroppedValues(),
			schema.String("branch_match", "Regular expression for the branch.").RejectDroppedValues(),
			schema.String("label_match", "Regular expression for one of its labels or topics.").RejectDroppedValues(),
			newStringListField("paths_exist", "Paths that must exist.").RejectDroppedValues(),
			newStringListField("paths_do_not_exist", "Paths that must not exist.").RejectDroppedValues(),
		).Key("filters").RejectDroppedValues(),
		schema.String("clone_protocol", "Protocol of the `url` parameter: `ssh` or `https`."),
		newRequeueField(), newValuesField().Since("2.8"), template,
	)
}

func newPullRequestBlock(template *schema.Field) *schema.Field {
	scm, repo := newSCMFields(), newRequiredNameField("repo", "repository")
	return schema.Block("pull_request", "Generates a result for each open pull request of a repository.",
		schema.Block("github", "Query GitHub.",
			newRequiredNameField("owner", "organisation or user"), repo, scm.api, scm.token, scm.appSecret, scm.labels,
		),
		schema.Block("gitlab", "Query GitLab.",
			schema.String("project", "ID or full path of the project.").Required(),
			schema.String("pull_request_state", "Select only the merge requests in this state, such as `opened`.").RejectDroppedValues(),
			scm.api, scm.token, scm.labels, scm.insecure.Since("2.8"), scm.ca,
		).Since("2.5"),
		schema.Block("gitea", "Query Gitea.",
			newRequiredNameField("owner", "organisation or user"), repo, scm.api.Required(), scm.token, scm.insecure, scm.labels.Since("3.1"),
		),
		schema.Block("bitbucket_cloud", "Query Bitbucket Cloud.",
			newRequiredNameField("owner", "workspace"), repo, scm.api, scm.basicAuth, scm.bearerToken,
		).Key("bitbucket").Since("2.8"),
		schema.Block("bitbucket_server", "Query Bitbucket Server.",
			newRequiredNameField("project", "project"), repo, scm.api.Required(), scm.basicAuth,
			scm.bearerToken.Since("2.13"), scm.insecure.Since("2.13"), scm.ca,
		),
		schema.Block("azure_devops", "Query Azure DevOps.",
			newRequiredNameField("organization", "organisation"), newRequiredNameField("project", "project"), repo, scm.api, scm.token, scm.labels,
		).Key("azuredevops").Since("2.8"),
		schema.Blocks("filter", "Selects the pull requests that meet all its conditions. One matching filter is enough.",
			schema.String("branch_match", "Regular expression for the source branch.").RejectDroppedValues(),
			schema.String("target_branch_match", "Regular expression for the target branch.").RejectDroppedValues().Since("2.8"),
			schema.String("title_match", "Regular expression for the title.").RejectDroppedValues().Since("3.2"),
		).Key("filters").RejectDroppedValues(),
		schema.Bool("continue_on_repo_not_found_error", "Generate no results, and no error, when the repository does not exist.").Since("3.2"),
		newRequeueField(), newValuesField().Since("3.0"), template,
	)
}
