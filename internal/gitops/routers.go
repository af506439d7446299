package gitops

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// Router is named as in the chart's value traffic.routers.
type Router string

// The routers. For NGINX, SMI and Ambassador, Evenkeel writes only objects that are not in Git, so they need no rule.
const (
	GatewayAPI Router = "gatewayAPI"
	Istio      Router = "istio"
	NGINX      Router = "nginx"
	ALB        Router = "alb"
	SMI        Router = "smi"
	Ambassador Router = "ambassador"
	AppMesh    Router = "appMesh"
	Traefik    Router = "traefik"
	APISIX     Router = "apisix"
)

// Routers lists them all.
var Routers = []Router{GatewayAPI, Istio, NGINX, ALB, SMI, Ambassador, AppMesh, Traefik, APISIX}

// RouterNames lists them for people.
func RouterNames() string {
	var names []string
	for _, router := range Routers {
		names = append(names, string(router))
	}
	return strings.Join(names, ", ")
}

// routeFields are the fields that Evenkeel writes on some kinds of a router.
type routeFields struct {
	router Router
	group  string
	kinds  []string
	// jq picks exactly those fields, for Argo CD.
	jq []string
	// pointers are for Flux. A JSON pointer cannot pick from a list by name, so most cover a whole list.
	pointers []string
}

// routeFields returns the entries of the chosen routers.
func (o Options) routeFields() []routeFields {
	const pin = v1alpha1.LabelPodTemplateHash
	all := []routeFields{{
		router: GatewayAPI, group: "gateway.networking.k8s.io", kinds: []string{"HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute"},
		jq: append(o.managed(".spec.rules[]?", ".name"),
			`.spec.rules[]?.backendRefs[]? | select(.name | endswith("-canary"))`,
			".spec.rules[]?.backendRefs[]?.weight"),
		pointers: []string{"/spec/rules"},
	}, {
		router: Istio, group: "networking.istio.io", kinds: []string{"VirtualService"},
		jq:       append(o.managed(".spec.http[]?", ".name"), ".spec | (.http, .tls, .tcp) | .[]?.route[]?.weight"),
		pointers: []string{"/spec/http", "/spec/tls", "/spec/tcp"},
	}, {
		router: Istio, group: "networking.istio.io", kinds: []string{"DestinationRule"},
		jq:       []string{`.spec.subsets[]?.labels["` + pin + `"]`},
		pointers: []string{"/spec/subsets"},
	}, {
		router: ALB, group: "networking.k8s.io", kinds: []string{"Ingress"},
		jq:       o.managed(".spec.rules[]?.http.paths[]?", ".backend.service.name"),
		pointers: []string{"/spec/rules"},
	}, {
		router: AppMesh, group: "appmesh.k8s.aws", kinds: []string{"VirtualRouter"},
		jq:       []string{".spec.routes[]?[]?.action?.weightedTargets[]?.weight"},
		pointers: []string{"/spec/routes"},
	}, {
		router: AppMesh, group: "appmesh.k8s.aws", kinds: []string{"VirtualNode"},
		jq:       []string{`.spec.podSelector.matchLabels["` + pin + `"]`},
		pointers: []string{"/spec/podSelector"},
	}, {
		router: Traefik, group: "traefik.io", kinds: []string{"TraefikService"},
		jq:       []string{".spec.weighted.services[]?.weight"},
		pointers: []string{"/spec/weighted/services"},
	}, {
		router: APISIX, group: "apisix.apache.org", kinds: []string{"ApisixRoute"},
		jq:       []string{".spec.http[]?.backends[]?.weight"},
		pointers: []string{"/spec/http"},
	}}
	// An ALB's weights are in an annotation that is not in Git, so without managed routes its entry picks nothing.
	return slices.DeleteFunc(all, func(f routeFields) bool { return !slices.Contains(o.Routers, f.router) || len(f.jq) == 0 })
}

// managed returns the jq expression, if one is needed, for the items of a list that are managed routes.
// Where one managed route takes several items, they are numbered: testers, testers-1.
func (o Options) managed(items, name string) []string {
	if len(o.ManagedRoutes) == 0 {
		return nil
	}
	pattern, _ := json.Marshal("^(" + anyOf(o.ManagedRoutes) + ")(-[0-9]+)?$") // A string always has a JSON form.
	return []string{fmt.Sprintf(`%s | select(%s // "" | test(%s))`, items, name, pattern)}
}

// anyOf is a regular expression for these names.
func anyOf(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, regexp.QuoteMeta(name))
	}
	return strings.Join(quoted, "|")
}
