package view

import (
	"reflect"
	"testing"

	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"evenkeel.dev/evenkeel/internal/kube"
)

func TestAUsersSourceHasItsOwnOfEveryCache(t *testing.T) {
	cluster, err := kube.Connect(&rest.Config{Host: "http://127.0.0.1:1"}, scheme.Scheme, "") // Nothing is sent.
	if err != nil {
		t.Fatal(err)
	}
	whole := &Source{watches: newWatches(cluster, func(ID) {})}
	user := whole.For(&kube.Cluster{}, &Rights{})
	if user.rights == nil || user.cluster == nil || user.cluster == whole.cluster {
		t.Error("Source.For does not take the user's rights and connection")
	}
	all, theirs := reflect.ValueOf(whole.watches).Elem(), reflect.ValueOf(user.watches).Elem()
	for i := range all.NumField() {
		name := all.Type().Field(i).Name
		if name != "touched" && name != "listings" && (theirs.Field(i).IsNil() || all.Field(i).Equal(theirs.Field(i))) {
			t.Errorf("Source.For does not restrict %s", name)
		}
	}
}
