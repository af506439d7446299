package test

import (
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// sandbox starts a real control plane with simulated nodes, and returns its kubeconfig.
func sandbox(t *testing.T) string {
	t.Helper()
	cmd := exec.Command("go", "run", "./demo/sandbox", "--json", "--metrics=false", "--prometheus=false")
	cmd.Dir, cmd.Stderr = realClone, os.Stderr
	output := must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// The sandbox ends with the process that started it, and its output closes once it has.
		_ = cmd.Process.Kill()
		_, _ = io.Copy(io.Discard, output)
		_ = cmd.Wait()
	})
	var started struct{ Kubeconfig string }
	if err := json.NewDecoder(output).Decode(&started); err != nil {
		t.Fatalf("start the sandbox: %v", err)
	}
	return started.Kubeconfig
}

// withHelm puts the given program first on PATH, under the name helm.
func (u user) withHelm(script string) user {
	folder := u.t.TempDir()
	write(filepath.Join(folder, "helm"), "#!/bin/sh\n"+script)
	return u.with("PATH=" + folder + string(os.PathListSeparator) + os.Getenv("PATH"))
}

func TestInstallAndUpgrade(t *testing.T) {
	for _, helm := range []string{"helm", "helm3"} {
		t.Run(helm, func(t *testing.T) {
			need(t, helm, "kubectl")
			u := newUser(t).with("KUBECONFIG=" + sandbox(t)).withHelm("exec " + must(exec.LookPath(helm)) + ` "$@"`)
			host := serve(t, openRegistry())
			install := []string{"make", "install", "REGISTRY=" + host + "/team"}
			deployment := func(path string) string {
				return u.run("kubectl", "-n", "evenkeel-system", "get", "deployment/evenkeel", "--output=jsonpath={"+path+"}")
			}
			const container = ".spec.template.spec.containers[0]"

			u.run("kubectl", "label", "nodes", "--all", "--overwrite", "kubernetes.io/arch=arm64")
			u.refused("logLevel", append(install, "ARGS=--set logLevel=loud")...)
			out := u.run(append(install, "ARGS=--set prometheus.url=http://prometheus.test:9090")...)
			contains(t, out, `context "`+strings.TrimSpace(u.run("kubectl", "config", "current-context"))+`"`)
			if ready := deployment(".status.readyReplicas"); ready == "" {
				t.Error("the install ended before a pod was ready")
			}
			first := deployment(container + ".image")
			contains(t, first, host+"/team/evenkeel@sha256:")
			expectImage(t, first, "/evenkeel controller", "arm64")

			// The cluster gains a second architecture, and the user a file of values.
			node := strings.Fields(u.run("kubectl", "get", "nodes", "--output=name"))[0]
			u.run("kubectl", "label", node, "--overwrite", "kubernetes.io/arch=amd64")
			write(filepath.Join(clone, "mine.yaml"), "logLevel: debug")
			u.run(append(install, "ARGS=--values mine.yaml")...)
			expectImage(t, deployment(container+".image"), "/evenkeel controller", "amd64", "arm64")
			contains(t, deployment(container+".args"), "--prometheus-url=http://prometheus.test:9090", "--log-level=debug")

			u.run(append(install, "ARGS=--reset-values")...)
			contains(t, deployment(container+".args"), "--log-level=info")

			u.run("make", "example", "REGISTRY="+host)
			expectImage(t, host+"/evenkeel-example:1", "/evenkeel-example", "amd64", "arm64")
		})
	}
}

func TestInstallRefusesBeforeItCompiles(t *testing.T) {
	need(t, "helm", "kubectl")
	u := newUser(t)
	install := []string{"make", "install", "REGISTRY=" + serve(t, privateRegistry())}
	u.refused("kubectl config use-context", install...)
	u.refused("ARGS has --kube-context", append(install, "ARGS=--kube-context=other")...)
	u.refused("make push", append(install, "ARGS=-n other")...)
	u.withHelm("exit 127").refused("Install Helm v3.14", install...)
	u.withHelm("printf v3.13.3").refused("install v3.14 or later", install...)

	kubeconfig := filepath.Join(u.home, "kubeconfig")
	write(kubeconfig, read(sandbox(t)))
	u = u.with("KUBECONFIG=" + kubeconfig)
	u.run("kubectl", "label", "nodes", "--all", "kubernetes.io/arch-")
	u.refused("ARCHES=", install...)
	u.refused("helm registry login", append(install, "ARCHES=amd64")...)

	u.run("kubectl", "config", "set-credentials", "visitor", "--token="+strings.TrimSpace(visitorToken(u)))
	u.run("kubectl", "config", "set-context", "--current", "--user=visitor")
	u.refused("as an administrator", install...)

	stopped := httptest.NewServer(nil)
	stopped.Close()
	u.run("kubectl", "config", "set-cluster", "stopped", "--server="+stopped.URL)
	u.run("kubectl", "config", "set-context", "--current", "--cluster=stopped")
	u.refused("cannot reach context", install...)
}

// visitorToken returns the token of an account that has no rights.
func visitorToken(u user) string {
	u.run("kubectl", "create", "serviceaccount", "visitor")
	return u.run("kubectl", "create", "token", "visitor")
}
