package release_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"evenkeel.dev/evenkeel/tools/internal/checkout"
	"evenkeel.dev/evenkeel/tools/internal/release"
)

var source = fstest.MapFS{
	"LICENSE":                                {Data: []byte("terms")},
	"deploy/evenkeel/Chart.yaml":             {Data: []byte("apiVersion: v2\nversion: 0.1.0\nappVersion: 0.1.0\n")},
	"deploy/evenkeel/values.yaml":            {Data: []byte("image:\n  repository: other\n")},
	"deploy/evenkeel/templates/_helpers.tpl": {Data: []byte("helpers")},
}

func TestFiles(t *testing.T) {
	// The SBOM is read from a Go binary, and this test is one.
	code, err := os.ReadFile(os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	files, err := release.Release{Source: source, Version: "1.2.3", Binaries: []checkout.Binary{
		{Program: checkout.Operator, Platform: checkout.Platform{OS: "linux", Arch: "amd64"}, Code: code},
		{Program: checkout.Operator, Platform: checkout.Platform{OS: "windows", Arch: "amd64"}, Code: code},
	}}.Files()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]map[string]string{
		"evenkeel-1.2.3-linux-amd64.tar.gz": {"evenkeel": "755 " + string(code), "LICENSE": "644 terms"},
		"evenkeel-1.2.3.tgz": {
			"evenkeel/Chart.yaml":             "644 apiVersion: v2\nversion: 1.2.3\nappVersion: 1.2.3\n",
			"evenkeel/values.yaml":            "644 image:\n  repository: other\n",
			"evenkeel/templates/_helpers.tpl": "644 helpers",
		},
	} {
		if got := untar(t, files[name]); !maps.Equal(got, want) {
			t.Errorf("%s holds %.80q, want %.80q", name, got, want)
		}
	}
	zipped := files["evenkeel-1.2.3-windows-amd64.zip"]
	archive, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := fs.ReadFile(archive, "evenkeel.exe"); !bytes.Equal(got, code) {
		t.Errorf("the zip's program is %.20q (%v)", got, err)
	}
	for name, data := range files {
		line := fmt.Sprintf("%x  %s\n", sha256.Sum256(data), name)
		if name != "checksums.txt" && !strings.Contains(string(files["checksums.txt"]), line) {
			t.Errorf("the checksums lack %q", line)
		}
	}
}

func TestChartIsRefusedIfItWouldNotNameThePublishedImage(t *testing.T) {
	_, err := release.Release{Source: source, Version: "1.2.3", Image: "registry.test/evenkeel"}.Chart()
	if err == nil || !strings.Contains(err.Error(), "values.yaml must have one line") {
		t.Errorf("got %v", err)
	}
}

func untar(t *testing.T, data []byte) map[string]string {
	t.Helper()
	plain, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		} else if err != nil {
			t.Fatal(err)
		}
		content, err := io.ReadAll(archive)
		if err != nil {
			t.Fatal(err)
		}
		files[header.Name] = fmt.Sprintf("%o %s", header.Mode, content)
	}
}
