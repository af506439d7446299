package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"evenkeel.dev/evenkeel/internal/quickjson"
)

// NewJSONCache is NewRawCache for a caller that reads only the JSON.
func NewJSONCache[T any](c *Cluster, scope Scope, decode func([]byte) *T) *Cache[T] {
	return NewRawCache(c, scope, func(object *RawObject) *T { return decode(object.JSON) })
}

// NewRawCache follows any resource, and hands each object to decode as the
// JSON that the server sent, so one that does not fit its Go type cannot break
// the list or the watch. decode may keep its argument but must not change it, and returns
// nil for an object of no interest. Observe encodes the object it is given for decode.
func NewRawCache[T any](c *Cluster, scope Scope, decode func(*RawObject) *T) *Cache[T] {
	if len(scope.Namespaces) > 0 {
		return spread(scope, func(one Scope) *Cache[T] { return NewRawCache(c, one, decode) })
	}
	client, err := c.forWatches().restClient(scope.Resource.GroupVersion(), runtime.ContentTypeJSON)
	return newSourceCache(c, scope, source{
		form: jsonForm, err: err,
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			body, err := Send(ctx, request(client, scope, options))
			if err != nil {
				return nil, err
			}
			return decodePage(body)
		},
		watch: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			body, err := request(client, scope, options).Stream(ctx)
			if err != nil {
				return nil, err
			}
			reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
			return watch.NewStreamWatcher(jsonEvents{body, jsontext.NewDecoder(body, quickjson.AsSent)}, reporter), nil
		},
	}, func(object runtime.Object) *T {
		if raw, ok := object.(*RawObject); ok {
			return decode(raw)
		}
		encoded, err := json.Marshal(object)
		if err != nil {
			panic(fmt.Sprintf("%T came from the API server but cannot be encoded: %v", object, err))
		}
		identity := object.(metav1.Object)
		return decode(&RawObject{JSON: encoded, ObjectMeta: metav1.ObjectMeta{
			Namespace: identity.GetNamespace(), Name: identity.GetName(), ResourceVersion: identity.GetResourceVersion(), Labels: identity.GetLabels(),
		}})
	})
}

// RawObject is an API object left as JSON, with only its identity and its labels decoded.
// Pass one to Observe to store a response without decoding it twice.
type RawObject struct {
	metav1.ObjectMeta
	JSON []byte
}

// GetObjectKind implements runtime.Object.
func (*RawObject) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object. The JSON is shared, as nothing changes it.
func (o *RawObject) DeepCopyObject() runtime.Object { return new(*o) }

// ParseRawObject reads the identity of the object in data, and keeps data.
func ParseRawObject(data []byte) (*RawObject, error) {
	var head struct {
		Metadata struct {
			Namespace       string            `json:"namespace"`
			Name            string            `json:"name"`
			ResourceVersion string            `json:"resourceVersion"`
			Labels          map[string]string `json:"labels"`
		} `json:"metadata"`
	}
	if err := jsonv2.Unmarshal(data, &head, quickjson.AsSent); err != nil {
		return nil, fmt.Errorf("decode object metadata: %w", err)
	}
	id := head.Metadata
	return &RawObject{JSON: data, ObjectMeta: metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name, ResourceVersion: id.ResourceVersion, Labels: id.Labels}}, nil
}

// GetJSON reads one object through a JSONClient, and leaves it undecoded.
func GetJSON(ctx context.Context, client rest.Interface, resource string, key Key) ([]byte, error) {
	return Send(ctx, client.Get().Namespace(key.Namespace).Resource(resource).Name(key.Name))
}

// Send makes a request and returns the answer undecoded. Unlike with rest.Request.DoRaw, an error has the server's own Status.
func Send(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

func decodePage(body []byte) (runtime.Object, error) {
	var page struct {
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []jsontext.Value `json:"items"`
	}
	if err := jsonv2.Unmarshal(body, &page, quickjson.AsSent); err != nil {
		return nil, fmt.Errorf("decode list: %w", err)
	}
	list := &metainternal.List{ListMeta: page.Metadata}
	for _, data := range page.Items {
		object, err := ParseRawObject(data)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, object)
	}
	return list, nil
}

// jsonEvents decodes a watch response.
type jsonEvents struct {
	body    io.Closer
	decoder *jsontext.Decoder
}

func (e jsonEvents) Close() { _ = e.body.Close() }

func (e jsonEvents) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object jsontext.Value  `json:"object"`
	}
	if err := jsonv2.UnmarshalDecode(e.decoder, &event); err != nil {
		// The watch resumes where it was if it can tell that only the connection broke, which it does without unwrapping.
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		return "", nil, err
	}
	var whole runtime.Object
	switch event.Type {
	case watch.Error:
		whole = &metav1.Status{}
	case watch.Bookmark: // An annotation on it marks the end of the first listing.
		whole = &metav1.PartialObjectMetadata{}
	default:
		object, err := ParseRawObject(event.Object)
		return event.Type, object, err
	}
	return event.Type, whole, json.Unmarshal(event.Object, whole)
}
