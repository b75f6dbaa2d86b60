package jobs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/store"
)

// maxGroup bounds the datasets of one job, each of which holds a file open.
const maxGroup = 1000

// Submission is a job as a user asks for it.
type Submission struct {
	Kind       string
	DatasetIDs []string
	Params     param.Raw
	// Key, if set, makes a repeat of the submission return the same job.
	Key string
}

// Submit checks and plans a job, and queues it.
func (s *Service) Submit(ctx context.Context, actor store.Actor, sub Submission) (*Job, error) {
	encoded, err := json.Marshal([]any{sub.Kind, sub.DatasetIDs, sub.Params})
	if err != nil {
		return nil, err
	}
	fingerprint := fmt.Sprintf("%x", sha256.Sum256(encoded))
	var record *store.Job
	if sub.Key != "" {
		// A repeat gets its job even if the queue or the quota has filled since.
		record, err = s.store.JobByKey(ctx, actor.Owner, sub.Key)
	}
	if record == nil && err == nil {
		record, err = s.enqueue(ctx, actor, sub, fingerprint)
	}
	if err != nil {
		return nil, err
	}
	if record.Fingerprint != fingerprint {
		return nil, fault.Invalidf("Idempotency-Key", "was already used for a different request, which made job %s; use a new key for each new job", record.ID)
	}
	return s.decodeJob(record)
}

func (s *Service) enqueue(ctx context.Context, actor store.Actor, sub Submission, fingerprint string) (*store.Job, error) {
	terms, inputs, err := s.plan(ctx, actor, sub)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(terms)
	if err != nil {
		return nil, err
	}
	if _, err := s.store.Room(ctx, actor, 1); err != nil {
		return nil, err
	}
	return s.store.CreateJob(ctx, actor, store.NewJob{
		Kind: sub.Kind, Terms: encoded, Inputs: inputs, Key: sub.Key, Fingerprint: fingerprint, MaxQueued: s.config.MaxQueued,
	})
}

// plan refuses whatever can be refused now. It returns what the job is to do, and the ids of all the datasets that it reads.
func (s *Service) plan(ctx context.Context, actor store.Actor, sub Submission) (_ *terms, inputs []string, err error) {
	k, err := s.Kind(sub.Kind)
	if err != nil {
		return nil, nil, err
	}
	values, err := param.Parse(k.Params, sub.Params)
	if err != nil {
		return nil, nil, err
	}
	t := &terms{Actor: actor, MaxComponents: s.config.MaxComponents, MaxJADEComponents: s.config.MaxJADEComponents}
	if t.DatasetIDs, err = checkGroup(k, sub.DatasetIDs); err != nil {
		return nil, nil, err
	}
	if t.MaxMemory, err = s.largestBudget(ctx); err != nil {
		return nil, nil, err
	}
	library := s.Library(ctx, actor)
	defer func() { library.Close(err) }()
	request, err := t.request(ctx, library, values)
	if err != nil {
		return nil, nil, err
	}
	if inputs, err = s.checkReferences(ctx, actor, k, values); err != nil {
		return nil, nil, err
	}
	if t.Memory, err = k.Plan(ctx, request); err != nil {
		return nil, nil, err
	}
	if t.Memory > t.MaxMemory {
		return nil, nil, tooMuchMemory(t.Memory, t.MaxMemory)
	}
	inputs = append(inputs, t.DatasetIDs...)
	slices.Sort(inputs)
	t.Params, err = json.Marshal(request.Params)
	return t, slices.Compact(inputs), err
}

func checkGroup(k *kind.Kind, given []string) ([]string, error) {
	switch {
	case len(given) == 0:
		return nil, fault.Invalidf("dataset_id", "is required; upload a dataset first, and give its id")
	case len(given) > 1 && !k.Groups:
		return nil, fault.Invalidf("dataset_ids", "%s jobs take one dataset; submit a job for each", k.Name)
	case len(given) > maxGroup:
		return nil, fault.Invalidf("dataset_ids", "has %d members, and the limit is %d", len(given), maxGroup)
	}
	var ids []string
	for _, text := range given {
		id, err := recordID("dataset", text)
		if err != nil {
			return nil, err
		}
		if slices.Contains(ids, id) {
			return nil, fault.Invalidf("dataset_ids", "lists %s twice", id)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// checkReferences makes sure that the actor may see each record that a parameter names, and returns the datasets.
func (s *Service) checkReferences(ctx context.Context, actor store.Actor, k *kind.Kind, values param.Values) (datasets []string, err error) {
	for _, p := range k.Params {
		switch id := param.Get[string](values, p.Name); {
		case id == "":
		case slices.Contains(p.Types, param.DatasetID):
			_, err = s.store.Dataset(ctx, actor, id)
			datasets = append(datasets, id)
		case slices.Contains(p.Types, param.JobID):
			_, err = s.store.Job(ctx, actor, id)
		}
		if err != nil {
			if fault.CodeOf(err) == fault.NotFound {
				err = &fault.Error{Code: fault.NotFound, Field: p.Name, Message: err.Error()}
			}
			return nil, err
		}
	}
	return datasets, nil
}

// largestBudget is the most memory that any worker has. Until one has registered, this process's setting stands in.
func (s *Service) largestBudget(ctx context.Context) (int64, error) {
	if !s.store.Shared() {
		return s.config.MemoryLimit, nil
	}
	budget, err := s.store.LargestBudget(ctx)
	return cmp.Or(budget, s.config.MemoryLimit), err
}

func tooMuchMemory(need, budget int64) error {
	return fault.Newf(fault.TooLarge, "the job needs about %s of memory, and the largest worker has %s; ask for fewer components, channels or samples, or have the operator raise --memory-limit",
		humanize.IBytes(uint64(need)), humanize.IBytes(uint64(budget)))
}
