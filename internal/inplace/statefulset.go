package inplace

import (
	"math"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// A StatefulSet is held by its partition, which stays above every ordinal except while one pod gets the new revision.
// So whatever pod Kubernetes starts by itself runs status.currentRevision, and only Evenkeel may move that.

// ClosedPartition is the partition at which Kubernetes gives no pod the new pod template, at any size.
const ClosedPartition int32 = math.MaxInt32

// Evenkeel's annotations on a StatefulSet.
const (
	// KeyPartition marks it as held, and has the partition that its user last asked for.
	KeyPartition = "status.evenkeel.dev/partition"
	// KeyStableRevision names the stable ControllerRevision. Unlike status.currentRevision, it is restored from a backup.
	KeyStableRevision = "status.evenkeel.dev/stableRevision"
)

// Held reports whether a StatefulSet has Evenkeel's mark, so that its partition is not its user's.
func Held(set *appsv1.StatefulSet) bool {
	_, found := set.Annotations[KeyPartition]
	return found
}

// Partition returns a StatefulSet's partition. It counts from spec.ordinals.start.
func Partition(set *appsv1.StatefulSet) int32 {
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		return ptr.Deref(rolling.Partition, 0)
	}
	return 0
}

// OwnPartition returns the partition that a StatefulSet's user last asked for.
func OwnPartition(set *appsv1.StatefulSet) int32 {
	if !Held(set) {
		return Partition(set)
	}
	own, err := strconv.ParseInt(set.Annotations[KeyPartition], 10, 32)
	if err != nil || own < 0 {
		return 0
	}
	return int32(own)
}

// WithPartition returns a copy of a StatefulSet that is held, at this partition. own is the one to give back in the end.
func WithPartition(set *appsv1.StatefulSet, partition, own int32) *appsv1.StatefulSet {
	held := set.DeepCopy()
	metav1.SetMetaDataAnnotation(&held.ObjectMeta, KeyPartition, strconv.Itoa(int(own)))
	setPartition(held, partition)
	return held
}

// AtRest reports whether a StatefulSet can be given back to Kubernetes with no pod replaced:
// its pod template is the stable revision, and all of its pods run that.
func AtRest(set *appsv1.StatefulSet) bool {
	status, stable := &set.Status, set.Annotations[KeyStableRevision]
	return status.ObservedGeneration >= set.Generation && status.CurrentRevision == status.UpdateRevision &&
		(stable == "" || stable == status.UpdateRevision) && status.UpdatedReplicas == status.Replicas
}

// GivenBack returns a copy of a StatefulSet without Evenkeel's marks, and with its user's own partition.
// The admission policy accepts that change only from Evenkeel's field manager.
func GivenBack(set *appsv1.StatefulSet) *appsv1.StatefulSet {
	plain := set.DeepCopy()
	delete(plain.Annotations, KeyPartition)
	delete(plain.Annotations, KeyStableRevision)
	if Held(set) && set.Spec.UpdateStrategy.RollingUpdate != nil {
		setPartition(plain, OwnPartition(set))
	}
	return plain
}

func setPartition(set *appsv1.StatefulSet, partition int32) {
	strategy := &set.Spec.UpdateStrategy
	if strategy.RollingUpdate == nil {
		strategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{}
	}
	strategy.Type, strategy.RollingUpdate.Partition = appsv1.RollingUpdateStatefulSetStrategyType, &partition
}
