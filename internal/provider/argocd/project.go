package argocd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/retry"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

const (
	projectTimeout = 2 * time.Minute
	// applicationMoveTimeout is how long a deletion waits for live applications to leave the project.
	applicationMoveTimeout = 30 * time.Second
)

func newProjectFields() schema.Fields {
	return schema.NewFields(
		schema.String("id", "The project's name.").Key("metadata.name").Computed(),
		newMetadataBlock(objectmeta.NewNameField("Name of the project.", validation.IsDNS1123Subdomain).Required()),
		newProjectSpecBlock(),
		engine.NewTimeoutsBlock("create", "update", "delete"),
	)
}

func newProjectResource(roles *pendingRoles) *resource {
	fields := newProjectFields()
	return &resource{
		Name:     "argocd_project",
		Doc:      "A project: a group of applications, with restrictions on their sources and destinations, and roles that grant access to them.",
		Version:  2,
		Fields:   fields,
		Timeouts: newUniformTimeouts(projectTimeout),
		Validate: func(config schema.Value) error {
			if config.Get("metadata").IsNull() {
				return errors.New("a metadata block with a name is required")
			}
			return nil
		},
		Plan: func(_ context.Context, p *plan) error {
			roles.add(p)
			warnOfRevokedTokens(p)
			return nil
		},
		Create: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			defer roles.remove(op.Planned)
			return createProject(ctx, backend, op)
		},
		Read: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			live, err := backend.Projects().Get(ctx, getProjectName(op.Prior))
			return saveRefresh(op, live, err)
		},
		Update: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			defer roles.remove(op.Planned)
			live, err := updateOwned(op, op.MergePlannedInto, func(edit argocd.Edit) (argocd.Object, error) {
				return backend.Projects().Update(ctx, getProjectName(op.Prior), edit)
			})
			op.SaveState(live)
			return err
		},
		Delete:    deleteProject,
		ObjectKey: newObjectKey("AppProject"),
		Import: func(name string) (schema.Value, error) {
			if name == "" {
				return schema.Value{}, errors.New("the ID must be the project's name")
			}
			return fields.Decode(argocd.Object{"metadata": argocd.Object{"name": name}}), nil
		},
		Identity: &engine.Identity{
			Fields:     schema.NewFields(schema.String("name", "Name of the project.").Required()),
			FromState:  func(state schema.Value) schema.Value { return state.Get("metadata").Index(0) },
			ToImportID: func(identity schema.Value) string { return identity.Get("name").AsString() },
		},
		UpgradeState: func(_ int64, state map[string]any) error {
			convertMapToBlock(getFirstBlock(state, "spec"), "orphaned_resources")
			return nil
		},
		List: newListResource("projects", newFilterFields(), findProjects,
			func(project argocd.Object) schema.Value { return fields.Decode(omitSecrets(project)) }),
	}
}

func findProjects(ctx context.Context, backend argocd.Backend, config schema.Value) ([]argocd.Object, error) {
	projects, err := listMatching(ctx, config, backend.Projects().List, "metadata.name", "metadata.labels")
	return sortByName(projects), err
}

func getProjectName(state schema.Value) string { return state.Get("metadata", "name").AsString() }

func createProject(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	projects, name := backend.Projects(), getProjectName(op.Planned)
	label := fmt.Sprintf("project %q", name)
	live, err := createOwned(ctx, op, label, op.EncodePlanned(), projects.Create,
		func(ctx context.Context, ref argocd.Ref) (argocd.Object, error) { return projects.Get(ctx, ref.Name) })
	op.SaveState(live)
	return translateCreateError(err, label, name)
}

// deleteProject retries while applications use the project: the same run may be deleting or moving them.
func deleteProject(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	name := getProjectName(op.Prior)
	progressTimeout := max(applicationMoveTimeout, op.Prior.Get("timeouts", "delete").AsDuration())
	var lastInUse *argocd.InUseError
	var lastProgressAt time.Time
	logStatus := newWaitLogger(ctx, "waiting for project to be unused", name)
	_, err := retry.Do(ctx, func(ctx context.Context) (struct{}, error) {
		err := backend.Projects().Delete(ctx, addIdentity(argocd.Ref{Name: name}, op))
		inUse, ok := errors.AsType[*argocd.InUseError](err)
		if !ok {
			return struct{}{}, err
		}
		if lastInUse == nil || len(inUse.Applications) < len(lastInUse.Applications) {
			lastProgressAt = time.Now()
		}
		lastInUse = inUse
		logStatus(inUse.Error())
		if time.Since(lastProgressAt) > progressTimeout {
			if !areAllApplicationsTerminating(ctx, backend, name) {
				return struct{}{}, err
			}
			lastProgressAt = time.Now()
		}
		return struct{}{}, retry.MarkRetryable(unboundedRetryWindow, err)
	})
	if _, inUse := errors.AsType[*argocd.InUseError](err); inUse || lastInUse != nil && errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w.\n\nDelete them or move them to another project first. If this run is about to move them, add "+
			"lifecycle { create_before_destroy = true } to the project and apply that first, so that they move before it is deleted. "+
			"If they are still being deleted, increase timeouts.delete", lastInUse)
	}
	return err
}

func areAllApplicationsTerminating(ctx context.Context, backend argocd.Backend, project string) bool {
	apps, err := backend.Applications().List(ctx, argocd.Filter{Projects: []string{project}})
	return err == nil && len(apps) > 0 && !slices.ContainsFunc(apps, func(app argocd.Object) bool { return !argocd.IsTerminating(app) })
}

// pendingRoles are the roles that this run has planned and not yet written. The CLI opens
// an ephemeral token during the plan, even if its role does not exist yet.
type pendingRoles struct{ byProject sync.Map }

func (r *pendingRoles) add(p *plan) {
	if added := subtractRoles(p.Planned, p.Prior); len(added) > 0 {
		r.byProject.Store(getProjectName(p.Planned), added)
	}
}

func (r *pendingRoles) remove(project schema.Value) { r.byProject.Delete(getProjectName(project)) }

func (r *pendingRoles) contains(owner argocd.TokenOwner) bool {
	stored, _ := r.byProject.Load(owner.Project)
	roles, _ := stored.([]string)
	return slices.Contains(roles, owner.Role) || slices.Contains(roles, unknownRole)
}

// unknownRole represents a role whose name is unknown until apply.
const unknownRole = ""

func listRoleNames(project schema.Value) (names []string) {
	roles := project.Get("spec", "role")
	if roles.IsUnknown() {
		return []string{unknownRole}
	}
	for _, role := range roles.Items() {
		names = append(names, role.Get("name").AsString())
	}
	return names
}

// subtractRoles returns the names of the roles that project has and other lacks.
func subtractRoles(project, other schema.Value) []string {
	otherNames := listRoleNames(other)
	return slices.DeleteFunc(listRoleNames(project), func(name string) bool { return slices.Contains(otherNames, name) })
}

// warnOfRevokedTokens reports what the diff cannot show, because tokens are not in the project's state.
func warnOfRevokedTokens(p *plan) {
	if p.Planned.IsNull() || slices.Contains(listRoleNames(p.Planned), unknownRole) {
		return
	}
	if removed := subtractRoles(p.Prior, p.Planned); len(removed) > 0 {
		p.Warn("Removing a role revokes its tokens", fmt.Sprintf(
			"Every token issued for the roles %q of project %q stops working. A renamed role is a new role.", removed, getProjectName(p.Prior)))
	}
}
