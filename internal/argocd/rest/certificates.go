package rest

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// Certificates implements argocd.Backend.
func (c *Client) Certificates() argocd.Certificates { return certificates{c} }

type certificates struct{ *Client }

// certificate is an SSH host key, or one certificate of a TLS chain.
type certificate struct {
	Host    string                     `json:"serverName"`
	Type    credential.CertificateType `json:"certType"`
	SubType string                     `json:"certSubType"`
	Data    []byte                     `json:"certData"`
	Info    string                     `json:"certInfo"`
}

func (c certificate) matches(ref credential.CertificateRef) bool {
	return c.Type == ref.Type && c.Host == ref.Host && (c.Type == credential.HTTPS || c.SubType == ref.KeyType)
}

type certificateJob = concurrent.Job[credential.Certificate, struct{}]

func (c certificates) list(ctx context.Context) ([]certificate, error) {
	response, err := c.get[listResponse[certificate]](ctx, buildAPIPath("certificates"), nil)
	return response.Items, err
}

func listSummaries(items []certificate, ref credential.CertificateRef) (summaries []credential.CertificateSummary) {
	for _, item := range items {
		if item.matches(ref) {
			summaries = append(summaries, credential.CertificateSummary{Algorithm: item.SubType, Info: item.Info})
		}
	}
	return summaries
}

func (c certificates) Get(ctx context.Context, ref credential.CertificateRef) (credential.Certificate, error) {
	return retryNotFound(ctx, func(ctx context.Context) (credential.Certificate, error) {
		items, err := c.credentials.certificates.GetFresh(ctx, struct{}{}, c.list)
		found := credential.Certificate{CertificateRef: ref, Summaries: listSummaries(items, ref)}
		if err == nil && len(found.Summaries) == 0 {
			err = argocd.ErrNotFound
		}
		return found, err
	})
}

// write makes one attempt. Writes are serialized, because each replaces a whole ConfigMap.
func (c certificates) write(ctx context.Context, r request) (struct{}, error) {
	r.path = buildAPIPath("certificates")
	_, err := c.sendLocked[listResponse[certificate]](ctx, "certificates", r)
	return struct{}{}, err
}

func newCertificatePost(query url.Values, desired ...credential.Certificate) request {
	var body listResponse[certificate]
	for _, item := range desired {
		body.Items = append(body.Items, certificate{Host: item.Host, Type: item.Type, SubType: item.KeyType, Data: []byte(item.Data)})
	}
	return request{method: http.MethodPost, query: query, body: body}
}

func (c certificates) Create(ctx context.Context, desired credential.Certificate) error {
	_, err := c.credentials.newCertificates.Do(ctx, desired, c.createAll)
	return err
}

func (c certificates) createAll(ctx context.Context, jobs []*certificateJob) {
	items, err := c.list(ctx)
	if err != nil {
		concurrent.FailJobs(jobs, err)
		return
	}
	desired := selectNewCertificates(items, jobs)
	if len(desired) == 0 {
		return
	}
	_, err = retry.Write(ctx, func(ctx context.Context) (struct{}, error) {
		return c.write(ctx, newCertificatePost(nil, desired...))
	}, func(ctx context.Context) (struct{}, bool, error) {
		items, err := c.list(ctx)
		isMissing := func(item credential.Certificate) bool {
			return !slices.Equal(listSummaries(items, item.CertificateRef), item.Summaries)
		}
		return struct{}{}, !slices.ContainsFunc(desired, isMissing), err
	})
	pending := slices.DeleteFunc(slices.Clone(jobs), func(job *certificateJob) bool { return job.Err != nil })
	argocd.FinishBatch(pending, err, isAPIError(err) && len(pending) > 1, func(job *certificateJob) error {
		return c.writeWithRetry(ctx, newCertificatePost(nil, job.In))
	})
}

// selectNewCertificates fails the jobs that cannot be added to items, and returns the rest.
func selectNewCertificates(items []certificate, jobs []*certificateJob) (desired []credential.Certificate) {
	hostKeyCount := 0
	for _, item := range items {
		if item.Type == credential.SSH {
			hostKeyCount++
		}
	}
	for _, job := range jobs {
		ref := job.In.CertificateRef
		if len(listSummaries(items, ref)) > 0 || slices.ContainsFunc(desired, func(item credential.Certificate) bool { return item.CertificateRef == ref }) {
			job.Err = argocd.ErrExists
		} else if ref.Type == credential.SSH {
			hostKeyCount++
			job.Err = credential.CheckHostKeyCount(hostKeyCount)
		}
		if job.Err == nil {
			desired = append(desired, job.In)
		}
	}
	return desired
}

// writeWithRetry is write for an idempotent request, with retries.
func (c certificates) writeWithRetry(ctx context.Context, r request) error {
	_, err := retry.Do(ctx, func(ctx context.Context) (struct{}, error) { return c.write(ctx, r) })
	return err
}

func (c certificates) Put(ctx context.Context, desired credential.Certificate) error {
	return c.writeWithRetry(ctx, newCertificatePost(url.Values{"upsert": {"true"}}, desired))
}

func (c certificates) Delete(ctx context.Context, ref credential.CertificateRef) error {
	// The server treats these as patterns, in which "" matches everything, and escapes brackets itself
	// (matchSSHKnownHostsEntry in util/db/certificate.go, MatchHostName in util/cert/cert.go).
	if ref.Host == "" || ref.Type == "" || ref.Type == credential.SSH && strings.Trim(ref.KeyType, "*") == "" {
		return fmt.Errorf("deleting a certificate requires its host, type and SSH key type, got %q, %q and %q", ref.Host, ref.Type, ref.KeyType)
	}
	return c.writeWithRetry(ctx, request{method: http.MethodDelete, query: url.Values{
		"hostNamePattern": {strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`).Replace(ref.Host)},
		"certType":        {string(ref.Type)},
		"certSubType":     {ref.KeyType},
	}})
}
