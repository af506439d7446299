package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/test/harness"
)

const scaledObject = `
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: %[1]s}
spec:
  scaleTargetRef: {name: %[1]s}
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - %[2]s
`

func kedaDefinitions() []string {
	if *keda == "" {
		return nil
	}
	return []string{*kedaCRDs}
}

// compare prints what Evenkeel has spent, and beside it what KEDA does if its operator was given.
// trigger returns the trigger of the i-th ScaledObject, as YAML on one line.
func (f *fleet) compare(ctx context.Context, spent cost, rows []measure.Row[cost], report *measure.Report, trigger func(i int) string) error {
	columns := []measure.Column[cost]{{Name: f.evenkeel.Name, Figures: spent}}
	if *keda != "" {
		peers, err := f.runKEDA(ctx, trigger)
		if err != nil {
			return fmt.Errorf("measure KEDA: %w", err)
		}
		columns = append(columns, measure.Column[cost]{Name: "KEDA", Figures: peers})
	}
	measure.Compare(report, columns, rows...)
	return nil
}

// runKEDA has KEDA's operator scale the same Deployments on the same numbers. Its metrics
// server does not run, so unlike Evenkeel it is spared the HPA controller's requests.
func (f *fleet) runKEDA(ctx context.Context, trigger func(i int) string) (cost, error) {
	f.process.Stop()
	certs, err := f.selfSigned()
	if err := errors.Join(err, f.Kill(harness.ControllerManager), f.clearAway(ctx)); err != nil {
		return cost{}, err
	}
	if err := measure.Each(*annotated, func(i int) error {
		at := measure.Place(i)
		return f.TryApply(ctx, at.Namespace, fmt.Sprintf(scaledObject, at.Name, trigger(i)))
	}); err != nil {
		return cost{}, err
	}
	peer, err := measure.Peer(ctx, f.Cluster, measure.PeerSpec{
		Name: "KEDA", Binary: *keda, Namespace: "keda", MetricsAddr: "127.0.0.1:8080",
		Args: []string{"--cert-dir=" + certs, "--kube-api-qps=10000", "--kube-api-burst=10000"},
		Env:  []string{"WATCH_NAMESPACE=", "KEDA_CLUSTER_OBJECT_NAMESPACE=keda"},
	})
	if err != nil {
		return cost{}, err
	}
	return f.run(ctx, peer)
}

// awaitActive makes sure that KEDA was doing the work: it must have seen load for each ScaledObject.
func (f *fleet) awaitActive(ctx context.Context) error {
	return measure.Until(ctx, "KEDA to find each ScaledObject active", func() (bool, error) {
		var objects unstructured.UnstructuredList
		objects.SetAPIVersion("keda.sh/v1alpha1")
		objects.SetKind("ScaledObjectList")
		err := f.Client.List(ctx, &objects)
		return !slices.ContainsFunc(objects.Items, func(object unstructured.Unstructured) bool {
			lastActive, _, _ := unstructured.NestedString(object.Object, "status", "lastActiveTime") // Its CRD vouches for the type.
			return lastActive == ""
		}), err
	})
}

// clearAway removes Evenkeel's HPAs, and the registration of its metrics API, which now leads nowhere.
func (f *fleet) clearAway(ctx context.Context) error {
	return errors.Join(
		f.Clientset.Discovery().RESTClient().Delete().AbsPath("/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.external.metrics.k8s.io").Do(ctx).Error(),
		measure.Each(measure.Teams, func(i int) error {
			return f.Clientset.AutoscalingV2().HorizontalPodAutoscalers(measure.Place(i).Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
		}),
	)
}

// selfSigned returns a folder with the certificate that the operator needs to start.
func (f *fleet) selfSigned() (string, error) {
	dir, dirErr := os.MkdirTemp(f.Dir, "keda")
	certificate, key, certErr := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	if err := errors.Join(dirErr, certErr); err != nil {
		return "", err
	}
	write := func(name string, content []byte) error { return os.WriteFile(filepath.Join(dir, name), content, 0o600) }
	return dir, errors.Join(write("ca.crt", certificate), write("tls.crt", certificate), write("tls.key", key))
}
