// Package caches is the operator's cache policy: it declares every watch that it or a waker opens, with the objects
// that the server is asked for and the form in which it sends them. No other package of the operator chooses those.
//
// Each function returns a new cache, which keeps only what the caller's trim function returns and costs nothing until
// it is run. All caches from one function share one watch on the server.
//
// The policy has three rules:
//
//   - A kind has one watch if any controller needs all of its objects. Those that need fewer filter for themselves.
//   - Otherwise the server filters, by label or by name. Pods, which a cluster has most of, are never all watched.
//   - Built-in kinds come as protobuf, and custom ones as JSON, so that a malformed object cannot break a watch.
//     Where nobody needs more, only metadata is sent.
package caches

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"evenkeel.dev/evenkeel/internal/kube"
)

// all is the scope of a namespaced resource's objects, in the namespaces that the operator is responsible for.
func all(c *kube.Cluster, resource schema.GroupVersionResource) kube.Scope {
	return kube.Scope{Resource: resource, Namespace: c.Namespace}
}

// labelled is the scope of those among them that a selector matches.
func labelled(c *kube.Cluster, resource schema.GroupVersionResource, selector string) kube.Scope {
	return kube.Scope{Resource: resource, Namespace: c.Namespace, Labels: selector}
}

// named is the scope of one object, or with no namespace of all that have its name.
func named(resource schema.GroupVersionResource, key kube.Key) kube.Scope {
	return kube.Scope{Resource: resource, Namespace: key.Namespace, Fields: "metadata.name=" + key.Name}
}
