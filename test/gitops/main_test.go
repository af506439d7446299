// Package gitops_test has real Argo CD and real Flux sync releases from Git, with the settings that `evenkeel gitops` prints.
//
// A tool's tests skip unless its variables are set:
//
//	ARGOCD_BIN    folder of argocd, and of the git-verify-wrapper.sh that its repo server runs
//	ARGOCD_CRDS   Argo CD's CRDs
//	REDIS_SERVER  path of redis-server, for Argo CD
//	FLUX_BIN      folder of source-controller, kustomize-controller and helm-controller
//	FLUX_CRDS     those controllers' CRDs
//
// Paths are absolute. CRDs are files or folders, with colons between them.
package gitops_test

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/traffic/schemas"
)

var (
	cluster  *harness.Cluster
	operator *harness.Replica
)

// gatewayCRDs hands their folder to the copy of this program that has no network to download them with.
const gatewayCRDs = "EVENKEEL_GATEWAY_CRDS"

func TestMain(m *testing.M) {
	if os.Getenv("ARGOCD_BIN") == "" && os.Getenv("FLUX_BIN") == "" {
		m.Run() // Every test skips.
		return
	}
	if os.Getenv(gatewayCRDs) == "" {
		folder, err := schemas.Gateway()
		if err == nil {
			err = os.Setenv(gatewayCRDs, folder)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	if err := harness.Isolate(); err != nil {
		log.Fatal(err)
	}
	crds := slices.Concat([]string{harness.RolloutCRDs(), os.Getenv(gatewayCRDs)},
		filepath.SplitList(os.Getenv("ARGOCD_CRDS")), filepath.SplitList(os.Getenv("FLUX_CRDS")))
	harness.Main(harness.Options{CRDs: crds, NoPrometheus: true}, func(c *harness.Cluster) (err error) {
		cluster = c
		if operator, err = c.Run(context.Background(), harness.Install{Values: "traffic: {settleTime: 2s}"}); err != nil {
			return err
		}
		defer operator.Kill()
		m.Run()
		return operator.CheckLog("no refusal is expected")
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
