package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/internal/rollout/task"
)

// busyServer holds one ReplicaSet, whose status changes just after each read. No real server loses that race on demand.
type busyServer struct {
	client.Client
	// changes has the number of available pods after each read. When it runs out, the ReplicaSet is left alone.
	changes   []int32
	available int32
	version   int
	patched   bool
}

func (s *busyServer) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.SetResourceVersion(strconv.Itoa(s.version))
	into.(*appsv1.ReplicaSet).Status.AvailableReplicas = s.available
	if len(s.changes) > 0 {
		s.available, s.changes = s.changes[0], s.changes[1:]
		s.version++
	}
	return nil
}

func (s *busyServer) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	data, err := patch.Data(object)
	if err != nil {
		return err
	}
	var sent metav1.PartialObjectMetadata
	if err := json.Unmarshal(data, &sent); err != nil {
		return err
	}
	if sent.ResourceVersion != "" && sent.ResourceVersion != strconv.Itoa(s.version) {
		return apierrors.NewConflict(appsv1.Resource("replicasets"), object.GetName(), errors.New("it has changed"))
	}
	s.patched = true
	return nil
}

func TestAnEditBeginsAgainAfterAConflict(t *testing.T) {
	succeeds := func(err error) bool { return err == nil }
	for name, c := range map[string]struct {
		changes []int32
		ends    func(error) bool
		patched bool
	}{
		"a status write in between":    {[]int32{0, 0}, succeeds, true},
		"a pod that becomes available": {[]int32{1}, func(err error) bool { return errors.Is(err, errStalePlan) }, false},
		"conflicts without end":        {make([]int32, 100), apierrors.IsConflict, false},
	} {
		t.Run(name, func(t *testing.T) {
			server := &busyServer{changes: c.changes}
			keepNothing := func(*appsv1.ReplicaSet) *child[model.ReplicaSet] { return nil }
			cache := kube.NewTypedCache(&kube.Cluster{Config: &rest.Config{}, HTTP: &http.Client{}}, kube.Scope{}, keepNothing)
			sets := replicaSetClient{server, byParent(cache), &model.Rollout{}}

			err := sets.scale(t.Context(), task.Scale{ReplicaSet: &model.ReplicaSet{Name: "web"}, Unready: true})
			if !c.ends(err) || server.patched != c.patched {
				t.Errorf("got error %v and patched=%t, want patched=%t", err, server.patched, c.patched)
			}
		})
	}
}
