package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inspect/manifest"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/notify"
	"evenkeel.dev/evenkeel/internal/notify/config"
	"evenkeel.dev/evenkeel/internal/workload"
)

// emptySecret is the value of --secret that stands for one with no keys.
const emptySecret = ":empty"

var errNoSecretGiven = errors.New("no Secret was given; name its file with --secret")

// notificationSource finds the ConfigMap, the Secret and the Rollout, each in a file or in the cluster.
type notificationSource struct {
	connection                   *connection
	configMap, secret, namespace string
}

// notificationSettings are a ConfigMap and its Secret.
type notificationSettings struct {
	*config.Config
	secret config.Secret
	// noSecret says why the Secret is unknown, if it is. A preview does without.
	noSecret error
}

func (n *notificationSource) bind(flags *pflag.FlagSet) {
	flags.StringVar(&n.configMap, "config-map", "", "file or folder with the ConfigMap, and perhaps the Secret, in place of the cluster's")
	flags.StringVar(&n.secret, "secret", "", "file with the Secret, or "+emptySecret+", in place of the cluster's")
	flags.StringVar(&n.namespace, "config-namespace", "", "namespace of the cluster's ConfigMap and Secret (default: the one that has the ConfigMap)")
}

func (n *notificationSource) open(cmd *cobra.Command) (s *notificationSettings, err error) {
	if n.configMap == "" {
		s, err = n.fromCluster(cmd)
	} else {
		s, err = n.fromFile(cmd)
	}
	switch {
	case err != nil || n.secret == "":
		return s, err
	case n.secret == emptySecret:
		s.secret, s.noSecret = nil, nil
		return s, nil
	}
	objects, err := loadObjects(cmd, n.secret)
	if err != nil {
		return nil, err
	}
	if s.secret, s.noSecret = secretAmong(objects); errors.Is(s.noSecret, errNoSecretGiven) {
		return nil, fmt.Errorf("%s has no Secret named %s", n.secret, config.SecretName)
	}
	return s, s.noSecret
}

// fromFile merges the ConfigMaps of the right name, as Kustomize does with Argo Rollouts' stock triggers.
func (n *notificationSource) fromFile(cmd *cobra.Command) (*notificationSettings, error) {
	objects, err := loadObjects(cmd, n.configMap)
	if err != nil {
		return nil, err
	}
	parts, err := named[corev1.ConfigMap](objects, "ConfigMap", config.ConfigMapName)
	if err != nil || len(parts) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s has no ConfigMap named %s", n.configMap, config.ConfigMapName))
	}
	data := map[string]string{}
	for _, part := range parts {
		maps.Copy(data, part.Data)
	}
	s := &notificationSettings{Config: config.Parse(cmp.Or(parts[0].Namespace, n.namespace, "default"), false, data)}
	s.secret, s.noSecret = secretAmong(objects)
	return s, nil
}

func secretAmong(objects []*manifest.Object) (config.Secret, error) {
	parts, err := named[corev1.Secret](objects, "Secret", config.SecretName)
	switch {
	case err != nil: // The decoder's words could quote a value.
		return nil, fmt.Errorf("the Secret %s cannot be read; values under data are in base64, and those under stringData are strings", config.SecretName)
	case len(parts) == 0:
		return nil, errNoSecretGiven
	}
	secret := config.Secret{}
	for _, part := range parts {
		maps.Copy(secret, part.Data)
		for key, value := range part.StringData {
			secret[key] = []byte(value)
		}
	}
	return secret, nil
}

func named[T any](objects []*manifest.Object, kind, name string) (found []*T, _ error) {
	for _, o := range objects {
		if o.GetKind() == kind && o.GetName() == name {
			decoded, fault := manifest.Decode[T](o)
			if fault != nil {
				return nil, fmt.Errorf("%s %s: %s", kind, name, fault.Message)
			}
			found = append(found, decoded)
		}
	}
	return found, nil
}

func (n *notificationSource) fromCluster(cmd *cobra.Command) (*notificationSettings, error) {
	cluster, current, err := n.connection.connect(false)
	if err != nil {
		return nil, err
	}
	var list corev1.ConfigMapList
	find := func(namespace string) error {
		return cluster.Client.List(cmd.Context(), &list, client.InNamespace(namespace), client.MatchingFields{"metadata.name": config.ConfigMapName})
	}
	where := cmp.Or(n.namespace, "any namespace")
	if err = find(n.namespace); apierrors.IsForbidden(err) && n.namespace == "" {
		where, err = current, find(current)
	}
	var namespaces []string
	for _, item := range list.Items {
		namespaces = append(namespaces, item.Namespace)
	}
	switch {
	case err != nil:
		return nil, err
	case len(namespaces) == 0:
		return nil, fmt.Errorf("there is no ConfigMap %s in %s; make one, or name a file with --config-map", config.ConfigMapName, where)
	case len(namespaces) > 1:
		return nil, misusef("there is a ConfigMap %s in each of %s; choose one with --config-namespace", config.ConfigMapName, strings.Join(namespaces, ", "))
	case n.namespace == "":
		remark(cmd, "Using the ConfigMap in namespace %s. The controller reads it only if that is its own, or the chart's rollouts.configNamespace.", namespaces[0])
	}
	s := &notificationSettings{Config: config.Parse(namespaces[0], false, list.Items[0].Data)}
	if n.secret == "" {
		s.secret, s.noSecret = notify.ReadSecret(cmd.Context(), cluster.Client, s.Namespace)
	}
	return s, nil
}

// rollout reads the Rollout that an argument names: a file, or else a name in the cluster.
func (n *notificationSource) rollout(cmd *cobra.Command, argument string) (snapshot config.Snapshot, err error) {
	if argument == manifest.Stdin || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(argument))) {
		objects, err := loadObjects(cmd, argument)
		if err != nil {
			return snapshot, err
		}
		objects = slices.DeleteFunc(objects, func(o *manifest.Object) bool { return o.GroupVersionKind().GroupKind() != workload.Rollout })
		if len(objects) != 1 {
			return snapshot, fmt.Errorf("%s has %d Rollouts, and must have one", argument, len(objects))
		}
		snapshot.Rollout, err = objects[0].MarshalJSON()
		return snapshot, err
	}
	cluster, namespace, err := n.connection.connect(false)
	if err != nil {
		return snapshot, err
	}
	// An annotated workload's Rollout has its name.
	key, object := kube.Key{Namespace: namespace, Name: argument[strings.LastIndex(argument, "/")+1:]}, &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.RolloutKind)
	if err := cluster.Client.Get(cmd.Context(), key, object); apierrors.IsNotFound(err) {
		return snapshot, fmt.Errorf("there is no Rollout %s in namespace %s; choose another with -n, or name a file that ends in .yaml", key.Name, namespace)
	} else if err != nil {
		return snapshot, err
	}
	if snapshot.Rollout, err = object.MarshalJSON(); err != nil {
		return snapshot, err
	}
	if snapshot.Rollout, err = notify.WithPodTemplate(cmd.Context(), cluster.Client, snapshot.Rollout); err != nil {
		return snapshot, err
	}
	snapshot.Runs, err = notify.ReadRuns(cmd.Context(), cluster.Client, snapshot.Rollout)
	return snapshot, err
}
