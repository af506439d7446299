package test

import (
	"compress/gzip"
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/CycloneDX/cyclonedx-go"
)

func TestPublishedChartInstallsThePublishedImage(t *testing.T) {
	need(t, "helm", "helm3")
	host := serve(t, privateRegistry())
	u := newUser(t).with("REGISTRY_USERNAME="+username, "REGISTRY_PASSWORD="+password)
	publish := []string{"make", "publish", "REGISTRY=" + host + "/Some-Owner/Fork", "VERSION=1.2.3-rc.1", "PLATFORMS=linux-amd64 linux-arm64"}
	image, chart := host+"/some-owner/fork/evenkeel:1.2.3-rc.1", "oci://"+host+"/some-owner/fork/charts/evenkeel"

	contains(t, u.run(publish...), image, chart)
	expectImage(t, image, "/evenkeel controller", "amd64", "arm64")
	for _, helm := range []string{"helm", "helm3"} {
		from := []string{chart, "--version=1.2.3-rc.1", "--plain-http", "--username=" + username, "--password=" + password}
		contains(t, u.run(slices.Concat([]string{helm, "template", "evenkeel", "--kube-version=1.37.0"}, from)...), `image: "`+image+`"`)
		folder := t.TempDir()
		u.run(slices.Concat([]string{helm, "pull", "--destination=" + folder}, from)...)
		if read(folder, "evenkeel-1.2.3-rc.1.tgz") != read(clone, "dist/evenkeel-1.2.3-rc.1.tgz") {
			t.Errorf("%s pulled another chart than the one in dist", helm)
		}
	}

	// A release that failed half way can be run again, but a version is never replaced.
	u.run(publish...)
	out, err := u.try(append(publish, "PLATFORMS=linux-amd64")...)
	if err == nil || !strings.Contains(out, "already published with other content") {
		t.Errorf("publishing another image under the same version ended with %v:\n%s", err, out)
	}
	expectImage(t, image, "/evenkeel controller", "amd64", "arm64")
}

func TestDistHoldsTheVersionedProgramAndItsSBOM(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this test runs a Linux binary")
	}
	u, platform := newUser(t), "linux-"+runtime.GOARCH
	u.run("make", "dist", "VERSION=4.5.6", "PLATFORMS="+platform)

	packed := read(clone, "dist", "evenkeel-4.5.6-"+platform+".tar.gz")
	program := filepath.Join(u.home, "evenkeel")
	write(program, string(untar(must(gzip.NewReader(strings.NewReader(packed))))["evenkeel"]))
	contains(t, u.run(program), "v4.5.6")
	contains(t, u.run("sh", "-c", "cd dist && sha256sum --check checksums.txt"), platform+".tar.gz: OK", ".tgz: OK", ".cdx.json: OK")

	var bom cyclonedx.BOM
	if err := json.Unmarshal([]byte(read(clone, "dist/evenkeel-4.5.6.cdx.json")), &bom); err != nil {
		t.Fatal(err)
	}
	var listed []string
	for _, component := range *bom.Components {
		listed = append(listed, component.PackageURL)
	}
	// go.mod requires many modules, and the tiny program links one.
	linked := strings.TrimSpace(u.run("go", "list", "-m", "-f", "{{.Path}}@{{.Version}}", "golang.org/x/mod"))
	if want := []string{"pkg:golang/" + linked, "pkg:golang/stdlib@" + runtime.Version()[len("go"):]}; !slices.Equal(listed, want) {
		t.Errorf("the SBOM lists %q, want %q", listed, want)
	}
}

func TestPublishRefusesBeforeItCompiles(t *testing.T) {
	u := newUser(t)
	publish := []string{"make", "publish", "REGISTRY=" + serve(t, privateRegistry()), "PLATFORMS=linux-amd64"}
	u.refused("helm registry login", publish...)
	u.refused("like 1.2.3", append(publish, "VERSION=1.2.3+build")...)
	u.refused("cannot build for linux-x86", append(publish, "PLATFORMS=linux-x86")...)
	u.refused("add linux-amd64", append(publish, "PLATFORMS=")...)
}
