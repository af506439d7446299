package measure

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

// PeerSpec says how to run another project's controller. It listens on every
// address, so the benchmark must have called harness.Isolate.
type PeerSpec struct {
	Name, Binary string
	// Namespace is its own, and also names its account.
	Namespace   string
	MetricsAddr string
	Args, Env   []string
}

const peerAccount = `
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: %[1]s, name: %[1]s}]
`

// Peer gives a peer an account that the audit log tells apart.
func Peer(ctx context.Context, cluster *harness.Cluster, spec PeerSpec) (*Contender, error) {
	kubeconfig := filepath.Join(cluster.Dir, spec.Namespace+".kubeconfig")
	if err := cluster.TryApply(ctx, spec.Namespace, fmt.Sprintf(peerAccount, spec.Namespace)); err != nil {
		return nil, fmt.Errorf("make an account for %s: %w", spec.Name, err)
	}
	user, err := cluster.SignIn(ctx, spec.Namespace, spec.Namespace, kubeconfig)
	if err != nil {
		return nil, err
	}
	return &Contender{
		Name: spec.Name, cluster: cluster, User: user,
		start: func(ctx context.Context) (*Running, error) { return spec.run(ctx, cluster.Dir, kubeconfig) },
	}, nil
}

func (s PeerSpec) run(ctx context.Context, dir, kubeconfig string) (*Running, error) {
	log, err := os.CreateTemp(dir, s.Namespace+"-*.log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.CommandContext(ctx, s.Binary, append([]string{"--kubeconfig=" + kubeconfig}, s.Args...)...)
	cmd.Env = append(append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "POD_NAMESPACE="+s.Namespace), s.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", s.Name, err)
	}
	return &Running{
		PID: cmd.Process.Pid, Started: started, metricsAddr: s.MetricsAddr,
		Stop: sync.OnceFunc(func() {
			_ = cmd.Process.Kill() // Both fail if it has ended already.
			_ = cmd.Wait()
		}),
		Log: func() string {
			text, _ := os.ReadFile(log.Name()) // It only adds to an error.
			return string(text)
		},
	}, nil
}
