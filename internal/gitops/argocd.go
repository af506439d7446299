package gitops

import "fmt"

// argoRule is an entry of an Application's ignoreDifferences.
type argoRule struct {
	Group, Kind, Name string
	JQ                []string
}

// Application returns the settings for an Argo CD Application.
func Application(o Options) (string, error) {
	pins := argoRule{Kind: "Service"}
	for _, key := range pinKeys {
		pins.JQ = append(pins.JQ, fmt.Sprintf(".spec.selector[%q]", key))
	}
	rules := []argoRule{pins}
	for _, fields := range o.routeFields() {
		rule := argoRule{Group: fields.group, Kind: fields.kinds[0], JQ: fields.jq}
		if len(fields.kinds) > 1 {
			rule.Kind = "*" // A rule names one kind, or all of a group.
		}
		rules = append(rules, rule)
	}
	for _, name := range o.Autoscaled {
		rules = append(rules, argoRule{Group: "*", Kind: "*", Name: name, JQ: []string{".spec.replicas"}})
	}
	for _, name := range o.Partitioned {
		rules = append(rules, argoRule{Group: "apps", Kind: "StatefulSet", Name: name, JQ: []string{".spec.updateStrategy.rollingUpdate.partition"}})
	}
	return render("application.yaml", rules)
}

// ArgoHealth returns a health check of Deployments, for Argo CD's ConfigMap argocd-cm.
func ArgoHealth() (string, error) {
	script, err := files.ReadFile("settings/deployment.lua")
	if err != nil {
		return "", err
	}
	return render("argocd-cm.yaml", string(script))
}
