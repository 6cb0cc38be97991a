package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// Clusters implements argocd.Backend.
func (c *Client) Clusters() argocd.SecretStore { return clusters{c} }

// clusters addresses a cluster only by its server URL: given a name, Argo CD acts on every cluster
// with that name (Delete in server/cluster/cluster.go).
type clusters struct{ *Client }

// clusterResponse is a cluster whose configHash, a uint64, is decoded to a
// string. As a JSON number it would be rounded to a float64.
type clusterResponse struct{ object argocd.Object }

func (r *clusterResponse) UnmarshalJSON(data []byte) error {
	var typed struct {
		ConfigHash json.Number `json:"configHash"`
	}
	if err := errors.Join(jsonobject.Unmarshal(data, &r.object), json.Unmarshal(data, &typed)); err != nil {
		return err
	}
	if jsonobject.GetString(r.object, "server") == "" {
		return errors.New("the cluster has no server")
	}
	if typed.ConfigHash != "" {
		r.object["configHash"] = typed.ConfigHash.String()
	}
	return nil
}

func (c clusters) sendCluster(ctx context.Context, r request) (argocd.Object, error) {
	response, err := c.send[clusterResponse](ctx, r)
	return response.object, err
}

func (c clusters) List(ctx context.Context) ([]argocd.Object, error) { return c.listMatching(ctx, nil) }

func (c clusters) listMatching(ctx context.Context, query url.Values) ([]argocd.Object, error) {
	items, err := c.getItems[clusterResponse](ctx, buildAPIPath("clusters"), query)
	objects := make([]argocd.Object, len(items))
	for i, item := range items {
		objects[i] = item.object
	}
	return objects, err
}

func (c clusters) find(ctx context.Context, address argocd.Address) (argocd.Object, error) {
	items, err := c.listMatching(ctx, url.Values{"server": {address.URL}})
	if i := slices.IndexFunc(items, func(item argocd.Object) bool { return argocd.GetClusterAddress(item).URL == address.URL }); i >= 0 {
		return items[i], nil
	}
	return nil, err
}

// findRegistered is find, without the implicit local cluster (getLocalCluster in util/db/cluster.go).
func (c clusters) findRegistered(ctx context.Context, address argocd.Address) (argocd.Object, error) {
	cluster, err := c.find(ctx, address)
	if isImplicit(cluster) {
		return nil, nil
	}
	return cluster, err
}

// isImplicit reports whether cluster is indistinguishable from the local cluster without a Secret.
func isImplicit(cluster argocd.Object) bool {
	isSet := func(field string) bool { return jsonobject.IsSet(cluster, field) }
	return jsonobject.GetString(cluster, "server") == argocd.LocalServer && jsonobject.GetString(cluster, "name") == argocd.LocalName &&
		!slices.ContainsFunc([]string{"namespaces", "project", "labels", "annotations", "clusterResources"}, isSet) &&
		cluster["shard"] == nil && !jsonobject.IsSet(cluster, "config", "tlsClientConfig", "insecure") &&
		(!isSet("configHash") || matchesConfigHash(cluster, cluster))
}

func (c clusters) Get(ctx context.Context, address argocd.Address) (argocd.Entry, error) {
	response, err := c.get[clusterResponse](ctx, buildAPIPath("clusters", address.URL), nil)
	if hasCode(err, codes.PermissionDenied, codes.NotFound) {
		return c.getListed(ctx, "clusters", address, c.find)
	}
	return argocd.Entry{Visible: response.object}, err
}

func newClusterPost(cluster argocd.Object) request {
	secrets := slices.Concat(argocd.ListClusterSecrets(cluster),
		credential.ListURLCredentials(jsonobject.GetString(cluster, "server")), credential.ListURLCredentials(jsonobject.GetString(cluster, "config", "proxyUrl")))
	return request{method: http.MethodPost, path: buildAPIPath("clusters"), body: cluster, secrets: secrets}
}

// newClusterPut writes only updatedFields, which must not be empty: the server would then write every field.
func newClusterPut(cluster argocd.Object, updatedFields ...string) request {
	put := newClusterPost(cluster)
	put.method, put.path, put.query = http.MethodPut, buildAPIPath("clusters", argocd.GetClusterAddress(cluster).URL), url.Values{"updatedFields": updatedFields}
	return put
}

// omitClusterStatus returns cluster without the fields that the server derives.
func omitClusterStatus(cluster argocd.Object) argocd.Object {
	return jsonobject.OmitKeys(cluster, "info", "configHash", "connectionState", "serverVersion")
}

func (c clusters) Create(ctx context.Context, cluster argocd.Object) (argocd.Object, error) {
	address := argocd.GetClusterAddress(cluster)
	created, err := createListed(ctx, address, c.findRegistered, func(ctx context.Context) (argocd.Object, error) {
		return c.sendCluster(ctx, newClusterPost(cluster))
	})
	if matchesAPIError(err, codes.Unknown, "cluster info in cache") { // Redis failed after the Secret was written (Create in server/cluster/cluster.go).
		return cluster, err
	}
	return created, err
}

// Update lists the fields to write, so that the credentials are sent only when config changes.
func (c clusters) Update(ctx context.Context, address argocd.Address, change argocd.Change) (argocd.Object, error) {
	return retry.Do(ctx, newUpdateAttempt(c, address, change, func(ctx context.Context, live argocd.Object) (argocd.Object, error) {
		updatedFields := change.ListModifiedFields()
		if isImplicit(live) && argocd.HasClusterCredentials(change.New) { // Its Secret may have been deleted.
			updatedFields = append(updatedFields, "config")
		}
		desired := change.Apply(omitClusterStatus(live), argocd.ListClusterHiddenPaths()...)
		// The server takes all other fields from its watch cache, and writes them without a
		// conflict (Update in server/cluster/cluster.go). A stale one would undo the previous update.
		for field, digest := range change.Superseded {
			if digest == "" || digest != argocd.DigestClusterField(live, field) {
				continue
			}
			updatedFields = append(updatedFields, field)
			if field != "config" {
				desired[field] = change.New[field]
			}
		}
		if slices.Contains(updatedFields, "config") && !change.Overwrite {
			if err := c.checkStoredConfig(ctx, change, live, desired); err != nil {
				return nil, err
			}
		}
		updated, err := c.sendCluster(ctx, newClusterPut(desired, updatedFields...))
		return updated, markConflict(err)
	}))
}

// checkStoredConfig fails if desired differs from the stored cluster in
// a hidden field that change does not modify.
func (c clusters) checkStoredConfig(ctx context.Context, change argocd.Change, live, desired argocd.Object) error {
	prior := argocd.Change{Old: change.Old, New: change.Old}.Apply(live, argocd.ListClusterHiddenPaths()...)
	if slices.ContainsFunc([]argocd.Object{prior, desired, live}, func(known argocd.Object) bool { return matchesConfigHash(live, known) }) {
		return nil
	}
	if change.Imported {
		return &argocd.WouldEraseError{Cause: errImportedSecret}
	}
	candidate := omitClusterStatus(live)
	candidate["config"] = desired["config"]
	segments, err := c.compareWithStored(ctx, newClusterPost(candidate))
	if err != nil {
		return err
	}
	all, err := c.List(ctx)
	if err := cmp.Or(err, rejectDuplicates(countByField(all, "server", jsonobject.GetString(live, "server")))); err != nil {
		return err
	}
	differingPaths := strings.ToLower("." + strings.Join(segments, ".") + ".")
	erased := slices.DeleteFunc(argocd.ListClusterHiddenPaths(), func(path string) bool {
		return change.Modifies(path) || !strings.Contains(differingPaths, strings.ToLower("."+path+"."))
	})
	if len(erased) > 0 {
		return &argocd.WouldEraseError{Fields: erased}
	}
	return nil
}

// matchesConfigHash reports whether the configHash of live, which Argo CD
// returns from 3.6 on, proves that the stored config is that of known.
func matchesConfigHash(live, known argocd.Object) bool {
	configJSON, err := json.Marshal(known["config"])
	if err != nil {
		return false
	}
	hash, err := argocd.ComputeClusterConfigHash(jsonobject.GetString(live, "server"), jsonobject.GetString(live, "name"), configJSON)
	return err == nil && hash == jsonobject.GetString(live, "configHash")
}

// markManagedTimeout bounds an update that is optional, and in which the
// server connects to a cluster that may be down.
const markManagedTimeout = 10 * time.Second

func (c clusters) Delete(ctx context.Context, address argocd.Address, deletion argocd.Deletion) error {
	if verify := deletion.Verify; verify != nil {
		deletion.Verify = func(entry argocd.Entry) error {
			if isImplicit(entry.Visible) { // The default entry replaces a deleted Secret, and has no owner.
				return nil
			}
			return verify(entry)
		}
	}
	var retainedErr error
	markManaged := func(ctx context.Context, live argocd.Object) error {
		if !isImplicit(live) {
			retainedErr = c.markManaged(ctx, live)
		}
		return retainedErr
	}
	return deleteListed(ctx, c, address, deletion, markManaged, func(ctx context.Context, _ argocd.Object) error {
		return translateNotFound(c.execute(ctx, request{method: http.MethodDelete, path: buildAPIPath("clusters", address.URL)}))
	})
}

// markManaged updates a cluster without a change, so that the server
// will delete its Secret, or returns ErrSecretRetained.
func (c clusters) markManaged(ctx context.Context, live argocd.Object) error {
	ctx, cancel := context.WithTimeout(ctx, markManagedTimeout)
	defer cancel()
	if c.execute(ctx, newClusterPut(omitClusterStatus(live), "name")) != nil {
		return argocd.ErrSecretRetained
	}
	return nil
}
