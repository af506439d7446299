package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/internal/source/catalog"
)

func newManifests(connection *connection) *cobra.Command {
	var onlyCRDs bool
	var valuesFiles []string
	var image string
	cmd := &cobra.Command{
		Use:   "manifests",
		Short: "Print the install manifests, for kubectl apply",
		Long: `Print what the Helm chart installs, with its Namespace, for kubectl apply.

The CRDs are printed only by --crds. So applying this output never overwrites
Argo Rollouts' CRDs, and deleting it never deletes a Rollout.`,
		Example: `  evenkeel manifests --image registry.example/evenkeel:v1 | kubectl apply -f -
  evenkeel manifests --crds | kubectl apply -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			values, err := readValues(valuesFiles)
			if err != nil {
				return err
			}
			release := deploy.Release{Name: "evenkeel", Namespace: cmp.Or(connection.overrides.Context.Namespace, "evenkeel-system"), Values: values}
			if image != "" {
				release.Values = append(release.Values, deploy.ImageValues(image))
			}
			render := func() (string, error) {
				if _, err := catalog.OfRelease(release); err != nil {
					return "", err
				}
				manifests, err := release.Render()
				return release.NamespaceManifest() + manifests, err
			}
			if onlyCRDs {
				render = deploy.CRDs
			}
			manifests, err := render()
			if err != nil {
				return fmt.Errorf("render the chart: %w", err)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), manifests)
			return err
		},
	}
	cmd.Flags().BoolVar(&onlyCRDs, "crds", false, "print only the CRDs of Rollouts, analyses and experiments")
	cmd.Flags().StringVar(&image, "image", "", "the operator's image, as REPOSITORY:TAG or REPOSITORY@DIGEST")
	cmd.Flags().StringArrayVar(&valuesFiles, "values", nil, "file of chart values; may be repeated")
	return cmd
}

// readValues returns the text of each file of chart values.
func readValues(paths []string) (values []string, err error) {
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		values = append(values, string(text))
	}
	return values, nil
}
