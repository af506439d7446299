package metricsapi

import (
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	custom "k8s.io/metrics/pkg/apis/custom_metrics/v1beta2"
	external "k8s.io/metrics/pkg/apis/external_metrics/v1beta1"

	"evenkeel.dev/evenkeel/internal/autoscale/plan"
)

// codecs write answers as JSON, YAML or protobuf, whichever the caller accepts.
var codecs = func() serializer.CodecFactory {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(external.AddToScheme(scheme), custom.AddToScheme(scheme)))
	return serializer.NewCodecFactory(scheme)
}()

// route answers one request. info is what the caller was authorized for.
type route func(r *http.Request, info *request.RequestInfo) (runtime.Object, error)

// routes has both APIs' discovery and values. It expects the filters in front of it.
func routes(values Values) http.Handler {
	m, mux := metrics{values}, http.NewServeMux()
	for _, api := range []struct {
		version schema.GroupVersion
		// resource never changes. There is always one, since kubectl complains of an empty API on every call.
		resource, kind string
		path           string
		value          route
	}{
		{served[plan.ViaExternal], plan.ServedMetric, "ExternalMetricValueList", "{metric}", m.external},
		{served[plan.ViaCustom], "deployments.apps/" + plan.ServedMetric, "MetricValueList", "{resource}/{name}/{metric}", m.custom},
	} {
		version := metav1.GroupVersionForDiscovery{GroupVersion: api.version.String(), Version: api.version.Version}
		resources := []metav1.APIResource{{Name: api.resource, Namespaced: true, Kind: api.kind, Verbs: metav1.Verbs{"get"}}}
		group := &metav1.APIGroup{Name: api.version.Group, Versions: []metav1.GroupVersionForDiscovery{version}, PreferredVersion: version}
		for path, document := range map[string]runtime.Object{
			api.version.Group:    group,
			version.GroupVersion: &metav1.APIResourceList{GroupVersion: version.GroupVersion, APIResources: resources},
		} {
			handler := answer(metav1.Unversioned, func(*http.Request, *request.RequestInfo) (runtime.Object, error) {
				return document.DeepCopyObject(), nil // An encoder sets the kind on what it is given.
			})
			mux.Handle("GET /apis/"+path, handler)
			mux.Handle("GET /apis/"+path+"/{$}", handler)
		}
		mux.Handle("GET /apis/"+version.GroupVersion+"/namespaces/{namespace}/"+api.path, answer(api.version, api.value))
	}
	// These are the custom API's paths for the metrics of a namespace, and of an object outside any.
	for _, path := range []string{"namespaces/{namespace}/metrics/{metric}", "{resource}/{name}/{metric}"} {
		mux.Handle("GET /apis/"+served[plan.ViaCustom].String()+"/"+path, answer(metav1.Unversioned,
			func(*http.Request, *request.RequestInfo) (runtime.Object, error) { return nil, errNoWorkload }))
	}
	return mux
}

func answer(version schema.GroupVersion, get route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		info, _ := request.RequestInfoFrom(r.Context()) // Authorization fails without it.
		object, err := get(r, info)
		write(w, r, version, object, err)
	}
}

// write sends an object, or the Status of an error.
func write(w http.ResponseWriter, r *http.Request, version schema.GroupVersion, object runtime.Object, err error) {
	if err != nil {
		responsewriters.ErrorNegotiated(err, codecs, metav1.Unversioned, w, r)
		return
	}
	responsewriters.WriteObjectNegotiated(codecs, negotiation.DefaultEndpointRestrictions, version, w, r, http.StatusOK, object, false)
}

var errNoWorkload = notFound(errors.New("this API is served by Evenkeel, which has metrics only for named workloads"))

func (m metrics) external(_ *http.Request, info *request.RequestInfo) (runtime.Object, error) {
	selector, err := labels.Parse(info.LabelSelector)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	s, err := m.read(info.Namespace, info.Resource, selector)
	if err != nil {
		return nil, err
	}
	return &external.ExternalMetricValueList{Items: []external.ExternalMetricValue{
		{MetricName: info.Resource, MetricLabels: s.labels, Timestamp: s.at, Value: s.value},
	}}, nil
}

func (m metrics) custom(r *http.Request, info *request.RequestInfo) (runtime.Object, error) {
	if info.Name == custom.AllObjects {
		return nil, errNoWorkload
	}
	selector, err := labels.Parse(r.URL.Query().Get("metricLabelSelector"))
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	s, err := m.read(info.Namespace, info.Subresource, selector)
	if err != nil {
		return nil, err
	}
	return &custom.MetricValueList{Items: []custom.MetricValue{{
		DescribedObject: corev1.ObjectReference{Namespace: info.Namespace, Name: info.Name},
		Metric:          custom.MetricIdentifier{Name: info.Subresource, Selector: &metav1.LabelSelector{MatchLabels: s.labels}},
		Timestamp:       s.at, Value: s.value,
	}}}, nil
}
