package gitops_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// argoCD syncs with an Application, in which the later wave is a sync wave.
type argoCD struct {
	account
	// healthCheck says that it has the optional check of Deployments.
	healthCheck bool
}

func startArgoCD(t *testing.T, healthCheck bool) argoCD {
	folder, redis := need(t, "ARGOCD_BIN"), need(t, "REDIS_SERVER")
	program := filepath.Join(folder, "argocd")
	a := argoCD{newAccount(t), healthCheck}
	var settings []string
	if healthCheck {
		settings = append(settings, evenkeel(t, "gitops", "argocd", "--health"))
	}
	meta := "namespace: " + a.namespace + ", labels: {app.kubernetes.io/part-of: argocd}"
	create(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, "+meta+"}}", settings...)
	create(t, "{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, "+meta+"}, stringData: {server.secretkey: test}}")
	create(t, "{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default, "+meta+"}, "+
		"spec: {sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}]}}")

	dir, empty := t.TempDir(), t.TempDir()
	as := func(name string) []string {
		return []string{
			"ARGOCD_BINARY_NAME=" + name, "ARGOCD_FAKE_IN_CLUSTER=true", "KUBECONFIG=" + a.kubeconfig, "ARGOCD_GPG_ENABLED=false",
			"ARGOCD_ASK_PASS_SOCK=" + filepath.Join(dir, "ask.sock"), "PATH=" + folder + ":" + os.Getenv("PATH"),
			"ARGOCD_PLUGINSOCKFILEPATH=" + empty, "ARGOCD_SSH_DATA_PATH=" + empty, "ARGOCD_TLS_DATA_PATH=" + empty,
		}
	}
	redisPort, repoPort, metricsPort := newPort(), newPort(), newPort()
	startPeer(t, "redis", redisPort, nil, redis, "--bind", "127.0.0.1", "--port", redisPort, "--save", "")
	startPeer(t, "argocd-repo-server", repoPort, as("argocd-repo-server"), program,
		"--redis="+loopback(redisPort), "--disable-tls", "--client-ca-path=",
		"--address=127.0.0.1", "--port="+repoPort, "--metrics-address=127.0.0.1", "--metrics-port="+newPort())
	startPeer(t, "argocd-application-controller", metricsPort, as("argocd-application-controller"), program,
		"--namespace="+a.namespace, "--redis="+loopback(redisPort), "--repo-server="+loopback(repoPort), "--repo-server-plaintext",
		"--commit-server="+loopback(newPort()), "--metrics-port="+metricsPort, "--app-resync=5", "--app-resync-jitter=0")
	return a
}

func (a argoCD) user() string      { return a.account.user }
func (a argoCD) command() []string { return []string{"gitops", "argocd"} }

func (a argoCD) application(s *scene) ref {
	return ref{"argoproj.io/v1alpha1", "Application", a.namespace, s.namespace}
}

func (a argoCD) files(_ *scene, app, later string) map[string]string {
	return map[string]string{"app/app.yaml": app, "app/later.yaml": later}
}

func (a argoCD) follow(s *scene, patches []string) {
	create(s.t, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {namespace: %s, name: %s}
spec:
  project: default
  source: {repoURL: %q, targetRevision: main, path: app}
  destination: {server: "https://kubernetes.default.svc", namespace: %[2]s}
  syncPolicy:
    automated: {selfHeal: true, prune: true}`, a.namespace, s.namespace, s.repository.url), patches...)
	s.t.Cleanup(func() { must(s.t, cluster.Client.Delete(context.Background(), a.application(s).empty())) })
}

func (a argoCD) notify(s *scene) {
	a.application(s).patch(s.t, `{"metadata":{"annotations":{"argocd.argoproj.io/refresh":"normal"}}}`)
}

type applicationStatus struct {
	Health         struct{ Status string }
	Sync           struct{ Status, Revision string }
	OperationState struct{ Phase, Message string }
	Resources      []struct{ Kind, Name, Status string }
	Conditions     []struct{ Message string }
}

// appInSync reports whether all but the later wave is as Git has it.
func (s applicationStatus) appInSync() bool {
	for _, resource := range s.Resources {
		if resource.Status != "Synced" && resource.Name != laterName {
			return false
		}
	}
	return true
}

func (a argoCD) verdict(s *scene) (verdict, string) {
	var application struct{ Status applicationStatus }
	must(s.t, a.application(s).read(s.t, &application))
	status, said := application.Status, pending
	switch health := status.Health.Status; {
	case status.Sync.Revision != s.repository.head || !status.appInSync():
	case health == "Healthy" && status.Sync.Status == "Synced" && status.OperationState.Phase == "Succeeded":
		said = healthy
	case health == "Degraded":
		said = failed
	case health == "Suspended":
		said = suspended
	case health == "Progressing":
		said = progressing
	}
	return said, fmt.Sprintf("%+v", status)
}

func (a argoCD) atPause(s *scene) verdict {
	if s.app.Kind == deployment && !a.healthCheck {
		return progressing
	}
	return suspended
}
