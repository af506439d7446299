// Package release assembles the files of a release. The same input gives the same bytes.
package release

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"evenkeel.dev/evenkeel/tools/internal/archive"
	"evenkeel.dev/evenkeel/tools/internal/checkout"
)

// Release is one version of Evenkeel.
type Release struct {
	Source   fs.FS // The clone.
	Version  string
	Binaries []checkout.Binary
	// Image is the repository that the chart names by default. Empty leaves the chart's own.
	Image string
}

// Files are what a release offers for download, by name.
type Files map[string][]byte

// Files returns an archive for each binary, the chart, the SBOM, and the checksums of them all.
func (r Release) Files() (Files, error) {
	chart, chartErr := r.Chart()
	sbom, sbomErr := r.sbom()
	licence, licenceErr := fs.ReadFile(r.Source, "LICENSE")
	if err := errors.Join(chartErr, sbomErr, licenceErr); err != nil {
		return nil, err
	}
	stem := "evenkeel-" + r.Version
	files := Files{stem + ".tgz": chart.Archive, stem + ".cdx.json": sbom}
	for _, binary := range r.Binaries {
		suffix, pack := ".tar.gz", archive.TarGzip
		if binary.Platform.OS == "windows" {
			suffix, pack = ".zip", archive.Zip
		}
		packed, err := pack([]archive.File{{Name: binary.FileName(), Mode: 0o755, Data: binary.Code}, {Name: "LICENSE", Mode: 0o644, Data: licence}})
		if err != nil {
			return nil, err
		}
		files[stem+"-"+binary.Platform.String()+suffix] = packed
	}
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(files[name]), name)
	}
	files["checksums.txt"] = sums
	return files, nil
}

// Write puts the files in dist, and returns their paths.
func (f Files) Write() ([]string, error) {
	if err := os.MkdirAll("dist", 0o755); err != nil {
		return nil, err
	}
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		path := filepath.Join("dist", name)
		if err := os.WriteFile(path, f[name], 0o644); err != nil {
			return nil, err
		}
		fmt.Println("Wrote", path)
		paths = append(paths, path)
	}
	return paths, nil
}
