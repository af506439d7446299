package cli

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inspect/manifest"
	"evenkeel.dev/evenkeel/internal/inspect/preview"
)

// loadObjects fails on a document that cannot be read, which may be the one that is looked for.
func loadObjects(cmd *cobra.Command, path string) ([]*manifest.Object, error) {
	set, err := manifest.Load([]string{path}, cmd.InOrStdin())
	return set.Objects, cmp.Or(err, set.Err())
}

// loadManifests reads the files of -f and those of --profiles. The set has the problems of both.
func loadManifests(files, profileFiles []string, stdin io.Reader) (manifest.Set, annotation.Profiles, error) {
	profiles, err := manifest.Load(profileFiles, stdin)
	if err != nil {
		return manifest.Set{}, nil, err
	}
	set, err := manifest.Load(files, stdin)
	set.Problems = append(set.Problems, profiles.Problems...)
	return set, preview.ProfilesIn(profiles.Objects, func(string) bool { return true }), err
}
