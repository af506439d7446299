package test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

// gitHub stands in for the part of GitHub's API that makes one release of Owner/Fork.
type gitHub struct {
	sync.Mutex
	release struct {
		Tag               string `json:"tag_name"`
		Body              string
		Draft, Prerelease bool
	}
	assets map[string]string
}

// newGitHub returns a stand-in that has one tag, and a user whose gh sends every request to it over a Unix socket.
func newGitHub(u user, tag string) (*gitHub, user) {
	const api = "https://api.github.com/repos/Owner/Fork/releases/1"
	g := &gitHub{assets: map[string]string{}}
	change := func(w http.ResponseWriter, r *http.Request) {
		g.Lock()
		defer g.Unlock()
		if err := json.NewDecoder(r.Body).Decode(&g.release); err != nil {
			u.t.Error(err)
		}
		fmt.Fprintf(w, `{"id": 1, "url": %q, "upload_url": %q}`, api, api+"/assets{?name,label}")
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /repos/Owner/Fork/git/ref/tags/"+tag, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	routes.HandleFunc("POST /repos/Owner/Fork/releases", change)
	routes.HandleFunc("PATCH /repos/Owner/Fork/releases/1", change)
	routes.HandleFunc("POST /repos/Owner/Fork/releases/1/assets", func(w http.ResponseWriter, r *http.Request) {
		g.Lock()
		defer g.Unlock()
		g.assets[r.URL.Query().Get("name")] = string(must(io.ReadAll(r.Body)))
		fmt.Fprint(w, "{}")
	})

	// A socket's path must be short, and a test's own folder is named after the test.
	folder := must(os.MkdirTemp("", "gh"))
	socket := filepath.Join(folder, "socket")
	server := &httptest.Server{Listener: must(net.Listen("unix", socket)), Config: &http.Server{Handler: routes}}
	server.Start()
	u.t.Cleanup(func() {
		server.Close()
		_ = os.RemoveAll(folder)
	})
	write(filepath.Join(folder, "config.yml"), "version: 1\nhttp_unix_socket: "+socket)
	return g, u.with("GH_CONFIG_DIR="+folder, "GH_TOKEN=test", "GITHUB_REPOSITORY=Owner/Fork", "GH_NO_UPDATE_NOTIFIER=1", "DO_NOT_TRACK=1")
}

func TestReleaseUploadsItsFilesToGitHub(t *testing.T) {
	need(t, "gh")
	for version, prerelease := range map[string]bool{"2.0.0": false, "2.1.0-rc.1": true} {
		g, u := newGitHub(newUser(t), "v"+version)
		host := serve(t, openRegistry())
		release := []string{"make", "release", "REGISTRY=" + host + "/Owner/Fork", "PLATFORMS=linux-amd64"}
		u.refused("Push the tag first", append(release, "VERSION=9.9.9")...)
		u.run(append(release, "VERSION="+version)...)

		g.Lock()
		if g.release.Tag != "v"+version || g.release.Draft || g.release.Prerelease != prerelease {
			t.Errorf("%s is released as %+v", version, g.release)
		}
		contains(t, g.release.Body, "oci://"+host+"/owner/fork/charts/evenkeel --version "+version)
		stem := "evenkeel-" + version
		want := []string{"checksums.txt", stem + "-linux-amd64.tar.gz", stem + ".cdx.json", stem + ".tgz"}
		if got := slices.Sorted(maps.Keys(g.assets)); !slices.Equal(got, want) {
			t.Errorf("%s has the files %q, want %q", version, got, want)
		}
		for name, content := range g.assets {
			if content != read(clone, "dist", name) {
				t.Errorf("%s differs from the one in dist", name)
			}
		}
		g.Unlock()
	}
}
