package release

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
)

// profiles follows the install's profiles ConfigMap.
type profiles struct {
	*kube.Cache[parsedProfiles]
	key kube.Key
}

type parsedProfiles struct {
	all annotation.Profiles
	// releasing names those that have release keys, and withStrategy those among them that have steps or blueGreen.
	releasing, withStrategy []string
}

func newProfiles(cluster *kube.Cluster, install kube.Key) profiles {
	key := kube.Key{Namespace: install.Namespace, Name: install.Name + "-profiles"}
	return profiles{caches.ConfigMap(cluster, key, func(source *corev1.ConfigMap) *parsedProfiles {
		all := annotation.Profiles(source.Data)
		return &parsedProfiles{all, all.Releasing(false), all.Releasing(true)}
	}), key}
}

func (p profiles) parsed() parsedProfiles {
	if found := p.Get(p.key); found != nil {
		return *found
	}
	return parsedProfiles{}
}

func (p profiles) all() annotation.Profiles { return p.parsed().all }

func (p profiles) hasReleaseKeys(name string) bool {
	return slices.Contains(p.parsed().releasing, name)
}
