// Package statefulset tests the Rollout planner by releasing a StatefulSet in a model of a cluster.
//
// The model has the StatefulSet controller behind the admission policy and the webhook, pods that start slowly, never or
// only on and off, and a disruption budget. Evenkeel reads stale caches, has writes refused, is killed between
// any two, and stays down for a while. Users change the pod template, promote, abort, retry, undo, restart,
// scale, delete pods and lose the Rollout. The StatefulSet controller is slow, but its own cache is never stale.
//
// Every write is checked against the promises, by a record of its own of what has been approved. Each run
// then ends with an abort or a repair, which must finish and leave the cluster at rest.
//
//	go test ./internal/rollout/simulation/statefulset -seeds 20000
//	go test ./internal/rollout/simulation/statefulset -seed 17 -v   # one run, with its transcript
package statefulset
