package test

import (
	"encoding/base64"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
)

func TestImageArchives(t *testing.T) {
	newUser(t).run("make", "image", "example-image", "ARCH=arm64", "VERSION=1.2.3")
	for file, want := range map[string]string{"evenkeel-image-arm64.tar": "evenkeel", "evenkeel-example-image-arm64.tar": "evenkeel-example"} {
		index := untar(strings.NewReader(read(clone, "dist", file)))["index.json"]
		contains(t, string(index), `"io.containerd.image.name":"docker.io/library/`+want+`:1.2.3"`, `"architecture":"arm64"`)
	}
}

func TestPushNeedsNoClusterOnceTheArchitecturesAreNamed(t *testing.T) {
	u, host := newUser(t), serve(t, openRegistry())
	u.run("make", "push", "REGISTRY="+host+"/team/", "ARCHES=amd64 arm64", "VERSION=1.2.3")
	expectImage(t, host+"/team/evenkeel:1.2.3", "/evenkeel controller", "amd64", "arm64")
	u.run("make", "example", "REGISTRY="+host, "ARCH=arm64")
	expectImage(t, host+"/evenkeel-example:1", "/evenkeel-example", "arm64")
}

func TestPushFindsTheUsersLogin(t *testing.T) {
	saved := func(path string) func(user, string) user {
		return func(u user, host string) user {
			login := base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
			write(filepath.Join(u.home, path), fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, login))
			return u
		}
	}
	for source, logIn := range map[string]func(u user, host string) user{
		"Docker": saved(".docker/config.json"),
		"Podman": saved(".config/containers/auth.json"),
		"variables": func(u user, _ string) user {
			return u.with("REGISTRY_USERNAME="+username, "REGISTRY_PASSWORD="+password)
		},
		"Helm": func(u user, host string) user {
			need(u.t, "helm")
			// With no login in its file, Helm would save this one in the system's keychain.
			file := filepath.Join(u.home, "helm.json")
			write(file, `{"auths": {"other.test": {}}}`)
			u = u.with("HELM_REGISTRY_CONFIG=" + file)
			u.run("helm", "registry", "login", host, "--plain-http", "--username", username, "--password", password)
			return u
		},
	} {
		t.Run(source, func(t *testing.T) {
			u, host := newUser(t), serve(t, privateRegistry())
			push := []string{"make", "example", "REGISTRY=" + host, "ARCHES=amd64"}
			u.refused("helm registry login "+host, push...)
			logIn(u, host).run(push...)
			expectImage(t, host+"/evenkeel-example:1", "/evenkeel-example", "amd64")
		})
	}
}

func TestPushRefusesBadInputBeforeItCompiles(t *testing.T) {
	u, host := newUser(t), serve(t, privateRegistry())
	push := func(settings ...string) []string {
		return append([]string{"make", "push", "ARCHES=amd64", "REGISTRY=" + host}, settings...)
	}
	u.refused("make push REGISTRY=", push("REGISTRY=")...)
	u.refused("no scheme or tag", push("REGISTRY=http://"+host)...)
	u.refused("no scheme or tag", push("REGISTRY="+host+"/team:1")...)
	u.refused("amd64 or arm64", push("ARCHES=x86_64")...)
	u.refused("ARCHES=amd64", push("ARCHES=")...)
	u.refused("like 1.2.3", push("VERSION=v1")...)
	u.with("REGISTRY_USERNAME="+username).refused("set both", push()...)
	u.with("REGISTRY_USERNAME="+username, "REGISTRY_PASSWORD=wrong").refused("helm registry login", push()...)

	stopped := httptest.NewServer(openRegistry())
	stopped.Close()
	u.refused("this machine can reach", push("REGISTRY="+stopped.Listener.Addr().String())...)
}
