// Package simulation tests the Rollout planner by running whole releases against a model of a cluster.
//
// The model has ReplicaSets whose pods start slowly or never, Services, routes
// whose proxies lag, analyses and an HPA. The controller in it reads stale
// caches, has writes refused and is killed between any two.
//
// Two runs in five release a Deployment in place. They add a model of the Deployment controller behind
// one of the admission policy, users who do what kubectl does, and stretches in which Evenkeel is down.
//
// TestDisturbedReleases adds the other actors of a cluster, in four kinds:
//
//	loss    objects are orphaned, taken, deleted and restored, status is dropped, Services lose their pins
//	edits   any field of the spec gets a good or a bad value
//	abort   aborts come at awkward times
//	writes  lasting policies refuse, change or undo writes
//
// TestConfigReleases releases the values in a ConfigMap, TestFrozenReleases freezes the Namespace, and TestGroupReleases
// runs several workloads as a group. TestReleasesUnderShortLivedLeaders lets no leader see a whole wait.
// Package statefulset has the simulation of that kind.
//
// Every write is checked against the promises. The checks take traffic from what the model's Services
// and routes select, and keep their own record of the strategy in force and of what has been approved.
//
//	go test ./internal/rollout/simulation                  # 2,000 seeds and the scenarios
//	go test ./internal/rollout/simulation -seeds 100000    # package seeds has the flags; make simulation adds StatefulSets
//	go test ./internal/rollout/simulation -kinds loss,abort
//	go test ./internal/rollout/simulation -seed 17 -v      # one run, with its transcript
//	go test ./internal/rollout/simulation -update          # rewrite the scenarios' transcripts
package simulation
