package annotation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/podconfig"
)

// configKinds has the spellings that kubectl accepts too.
var configKinds = map[string]podconfig.Kind{
	"configmap": podconfig.ConfigMap, "configmaps": podconfig.ConfigMap, "cm": podconfig.ConfigMap,
	"secret": podconfig.Secret, "secrets": podconfig.Secret,
}

// parseConfig reads "all", "none" or "ConfigMap/a, Secret/b". "none" is for overriding a profile.
func parseConfig(text string) (selection podconfig.Selection, _ error) {
	const form = `write "all", or a list like "ConfigMap/app, Secret/db"`
	list := items(text)
	switch lower := strings.ToLower(text); {
	case lower == "all" || lower == "none":
		return podconfig.Selection{All: lower == "all"}, nil
	case len(list) == 0:
		return selection, errors.New("is empty; " + form)
	case len(list) > podconfig.MaxTracked:
		return selection, fmt.Errorf("names %d objects; use at most %d", len(list), podconfig.MaxTracked)
	}
	for _, item := range list {
		kind, name, _ := strings.Cut(item, "/")
		ref := podconfig.Ref{Kind: configKinds[strings.ToLower(strings.TrimSpace(kind))], Name: strings.TrimSpace(name)}
		switch {
		case ref.Kind == "":
			return podconfig.Selection{}, fmt.Errorf("has %q, which does not begin with ConfigMap/ or Secret/; %s", shorten(item, 80), form)
		case len(validation.IsDNS1123Subdomain(ref.Name)) > 0:
			return podconfig.Selection{}, fmt.Errorf("has %q, which does not end in the name of one %s; %s", shorten(item, 80), ref.Kind, form)
		}
		selection.Named = append(selection.Named, ref)
	}
	slices.SortFunc(selection.Named, podconfig.Ref.Compare)
	selection.Named = slices.Compact(selection.Named)
	return selection, nil
}
