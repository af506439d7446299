package release

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"evenkeel.dev/evenkeel/tools/internal/archive"
	"evenkeel.dev/evenkeel/tools/internal/checkout"
)

// Chart is the packaged Helm chart.
type Chart struct {
	Description []byte // Its Chart.yaml.
	Archive     []byte // What "helm package" would write.
}

// The files are edited as text, since "helm show values" prints their comments.
var (
	versionLines   = regexp.MustCompile(`(?m)^(version|appVersion):.*$`)
	repositoryLine = regexp.MustCompile(`(?m)^  repository: evenkeel$`)
)

// Chart packs the chart with the release's version, which is also its image's default tag.
func (r Release) Chart() (Chart, error) {
	var chart Chart
	var files []archive.File
	err := fs.WalkDir(r.Source, checkout.Chart, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(r.Source, path)
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path, checkout.Chart+"/")
		if name == "Chart.yaml" {
			data = versionLines.ReplaceAll(data, []byte("${1}: "+r.Version))
			chart.Description = data
		}
		if name == "values.yaml" && r.Image != "" {
			if len(repositoryLine.FindAll(data, -1)) != 1 {
				return fmt.Errorf("%s must have one line that matches %s, for the published image to replace", path, repositoryLine)
			}
			data = repositoryLine.ReplaceAllLiteral(data, fmt.Appendf(nil, "  repository: %q", r.Image))
		}
		files = append(files, archive.File{Name: "evenkeel/" + name, Mode: 0o644, Data: data})
		return nil
	})
	if err != nil {
		return Chart{}, err
	}
	chart.Archive, err = archive.TarGzip(files)
	return chart, err
}
