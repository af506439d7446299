// Package job measures with Kubernetes Jobs. A Job's name follows from the run and the attempt,
// so whoever repeats an attempt finds its Job and does not start another.
package job

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/altered"
	"evenkeel.dev/evenkeel/internal/analysis/measure"
	"evenkeel.dev/evenkeel/internal/analysis/provider"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/kube"
)

// Keys in the metadata of a measurement, spelled as Argo Rollouts' tools expect them.
const (
	KeyName      = "job-name"
	keyNamespace = "job-namespace"
)

const fieldTTL = "spec.ttlSecondsAfterFinished"

// Place says where Jobs run. The zero Place is beside their run.
type Place struct {
	// Cluster is another cluster than the runs', or nil.
	Cluster   *kube.Cluster
	Namespace string
}

// Jobs is the provider.Provider that starts, follows and removes the Jobs of all runs.
type Jobs struct {
	place   Place
	client  client.Client
	secrets measure.SecretReader
	jobs    *kube.Cache[entry]
	byRun   *kube.Index[entry]
	pods    *kube.Cache[stuckPod]
	byJob   *kube.Index[stuckPod]
	waiting subscribers
	// alteredFields has, by the UID of a run, the first field of one of its Jobs that was not stored as written.
	alteredFields sync.Map
	// ttlDropped has the UIDs of the runs whose Jobs cannot be given a time to live.
	ttlDropped sync.Map
}

// New returns Jobs that call wake with a run's name whenever one of its Jobs changes.
func New(home *kube.Cluster, place Place, secrets measure.SecretReader, wake func(...kube.Key)) *Jobs {
	cluster, namespace := cmp.Or(place.Cluster, home), cmp.Or(place.Namespace, home.Namespace)
	j := &Jobs{
		place: place, client: cluster.Client, secrets: secrets,
		jobs: caches.AnalysisJobs(cluster, namespace, trimJob),
		pods: caches.AnalysisPods(cluster, namespace, trimPod),
	}
	j.byRun = j.jobs.Index(func(e *entry) []kube.Key { return []kube.Key{e.run} })
	j.byJob = j.pods.Index(func(p *stuckPod) []kube.Key { return []kube.Key{p.job} })
	j.jobs.OnChange(func(change kube.Change[entry]) {
		j.waiting.notify(change.Key)
		wake(cmp.Or(change.New, change.Old).run)
	})
	j.pods.OnChange(func(change kube.Change[stuckPod]) {
		key := cmp.Or(change.New, change.Old).job
		j.waiting.notify(key)
		if job := j.jobs.Get(key); job != nil {
			wake(job.run)
		}
	})
	return j
}

// Run follows the Jobs and their pods until ctx ends.
func (j *Jobs) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { j.jobs.Run(ctx) })
	running.Go(func() { j.pods.Run(ctx) })
	running.Wait()
}

// Detached reports whether Jobs run where their run cannot own them.
func (j *Jobs) Detached() bool { return j.place != Place{} }

func (j *Jobs) namespace(run kube.Key) string { return cmp.Or(j.place.Namespace, run.Namespace) }

// of returns the Jobs of a run.
func (j *Jobs) of(run kube.Key, uid types.UID) (jobs []entry) {
	for _, e := range j.byRun.List(run) {
		// Anyone can write the label and annotations, but only in their own namespace.
		if e.runUID == uid && e.namespace == j.namespace(run) {
			jobs = append(jobs, j.withPods(*e))
		}
	}
	return jobs
}

// withPods adds what only a Job's pods can tell.
func (j *Jobs) withPods(job entry) entry {
	if stuck := j.byJob.List(job.key()); len(stuck) > 0 && job.state == stateRunning {
		job.state, job.detail = stateStuck, stuck[0].detail
	}
	return job
}

// Start implements provider.Provider. It makes sure that the Job for a request exists.
func (j *Jobs) Start(ctx context.Context, r provider.Request) (v1alpha1.Measurement, error) {
	if err := kube.Await(ctx, j.jobs.Synced()); err != nil {
		return v1alpha1.Measurement{}, err
	}
	job, secrets, err := manifest(r)
	if err != nil {
		return v1alpha1.Measurement{}, err
	}
	if j.Detached() {
		job.Namespace, job.OwnerReferences = j.namespace(r.Run), nil
		if len(secrets) > 0 {
			return v1alpha1.Measurement{}, errors.New("an argument from a Secret cannot reach a Job that runs outside the run's namespace")
		}
	}
	err = j.checkSecrets(ctx, r.Run.Namespace, secrets)
	if err == nil {
		job.Name, err = j.ensure(ctx, r, job)
	}
	if _, missing := errors.AsType[*measure.MissingSecretError](err); missing || apierrors.IsInvalid(err) {
		return v1alpha1.Measurement{}, err
	} else if err != nil {
		return v1alpha1.Measurement{Phase: v1alpha1.AnalysisPhaseError, Message: "the Job cannot be created: " + err.Error()}, nil
	}
	return v1alpha1.Measurement{
		Phase: v1alpha1.AnalysisPhaseRunning, Metadata: map[string]string{KeyName: job.Name, keyNamespace: job.Namespace},
	}, nil
}

// checkSecrets finds what would otherwise leave a pod waiting forever.
func (j *Jobs) checkSecrets(ctx context.Context, namespace string, refs []v1alpha1.SecretKeyRef) error {
	lookup := j.secrets.Lookup(ctx, namespace)
	for _, ref := range refs {
		if _, err := lookup(ref); err != nil {
			return err
		}
	}
	return nil
}

// ensure returns the name of the attempt's Job. It outlasts a short outage, because a request
// that failed may still have made the Job, and the next attempt would make a second.
func (j *Jobs) ensure(ctx context.Context, r provider.Request, job *batchv1.Job) (name string, err error) {
	unsure := func(err error) bool { return ctx.Err() == nil && !kube.Refused(err) }
	err = retry.OnError(wait.Backoff{Duration: 2 * time.Second, Steps: 60}, unsure, func() error {
		for _, known := range j.of(r.Run, r.UID) {
			if known.attempt == r.Attempt {
				name = known.name
				return nil
			}
		}
		stored := job.DeepCopy()
		err := j.client.Create(ctx, stored)
		if err == nil {
			j.noteAlteration(r.UID, job, stored)
		} else if apierrors.IsAlreadyExists(err) {
			stored = &batchv1.Job{}
			err = j.client.Get(ctx, client.ObjectKeyFromObject(job), stored)
		}
		if err == nil {
			name = stored.Name
			j.jobs.Observe(stored)
		}
		return err
	})
	return name, err
}

func (j *Jobs) noteAlteration(run types.UID, sent, stored *batchv1.Job) {
	if field := altered.Field(sent, stored); field != "" {
		j.alteredFields.LoadOrStore(run, field)
	} else if stored.Spec.TTLSecondsAfterFinished != nil { // It could be deleted before its result is read.
		j.alteredFields.LoadOrStore(run, fieldTTL)
	}
}

// Warnings returns the lasting problems with a run's Jobs.
func (j *Jobs) Warnings(run types.UID) []event.Event {
	field, found := j.alteredFields.Load(run)
	if !found {
		return nil
	}
	return []event.Event{event.Warningf(altered.Reason,
		"An admission policy or webhook changed %s of this run's Job. The Job is used as it was stored", field)}
}

// Forget drops what is remembered of a run that is gone.
func (j *Jobs) Forget(run types.UID) {
	j.alteredFields.Delete(run)
	j.ttlDropped.Delete(run)
}
