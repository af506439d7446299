package record

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"evenkeel.dev/evenkeel/internal/names"
)

const (
	// Version is that of the stored form. It only rises with a change that an earlier version would misread.
	Version = 1
	// Label marks a ConfigMap as a history.
	Label = "status.evenkeel.dev/history"
	// DataKey holds the History, as JSON in gzip. A busy workload's is written each minute, and etcd keeps each copy for a while.
	DataKey = "history.json.gz"
	// maxUnpacked is several times what the recorder ever stores.
	maxUnpacked = 1 << 20
)

// Why a ConfigMap has no history to give.
var (
	ErrNotOurs = errors.New("it is not Evenkeel's")
	ErrDamaged = errors.New("its content is damaged")
	ErrNewer   = errors.New("a newer version of Evenkeel wrote it")
)

// Workload names whose history it is. A Deployment or a StatefulSet that has a Rollout made for it is one workload, of its own kind.
type Workload struct {
	Kind            schema.GroupKind
	Namespace, Name string
	// UID tells it from an earlier workload of the same name.
	UID types.UID
}

// ConfigMap returns the name of the ConfigMap that holds its history. That must never change.
func (w Workload) ConfigMap() string {
	kind := strings.ToLower(w.Kind.Kind)
	if group := w.Kind.Group; group != "" && group != "apps" && group != "argoproj.io" { // Two groups may have a kind of one name.
		kind += fmt.Sprintf("-%08x", crc32.ChecksumIEEE([]byte(group)))
	}
	return names.Fit("evenkeel-history."+kind+"."+w.Name, "", names.Subdomain)
}

// History is all that is stored of one workload.
type History struct {
	Version int       `json:"version"`
	UID     types.UID `json:"uid"`
	// Written is when it was last stored.
	Written time.Time `json:"written"`
	// Dropped has, for each kind that has reached its limit, the time of the newest entry that made room.
	Dropped map[Kind]time.Time `json:"dropped,omitempty"`
	// Entries are in the order of At, oldest first.
	Entries []Entry `json:"entries"`
}

// zippers are reused, because each takes most of a megabyte. That is far more than all else in a write.
var zippers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Pack returns the history as it is stored under DataKey.
func (h History) Pack() ([]byte, error) {
	h.Version = Version
	var packed bytes.Buffer
	zipper := zippers.Get().(*gzip.Writer)
	defer zippers.Put(zipper)
	zipper.Reset(&packed)
	err := errors.Join(json.NewEncoder(zipper).Encode(h), zipper.Close())
	return packed.Bytes(), err
}

// Unpack returns the history in a ConfigMap. Its error is ErrNotOurs, ErrDamaged or ErrNewer.
func Unpack(stored *corev1.ConfigMap) (History, error) {
	if _, ours := stored.Labels[Label]; !ours {
		return History{}, ErrNotOurs
	}
	unzipper, err := gzip.NewReader(bytes.NewReader(stored.BinaryData[DataKey]))
	if err != nil {
		return History{}, ErrDamaged
	}
	data, err := io.ReadAll(io.LimitReader(unzipper, maxUnpacked))
	var head struct {
		Version int `json:"version"`
	}
	var h History
	switch {
	case err != nil, json.Unmarshal(data, &head) != nil, head.Version < 1:
		return History{}, ErrDamaged
	case head.Version > Version:
		return History{}, ErrNewer
	case json.Unmarshal(data, &h) != nil, !h.encodes():
		return History{}, ErrDamaged
	}
	h.Entries = slices.DeleteFunc(h.Entries, func(e Entry) bool { return e.Kind() == "" })
	return h, nil
}

// encodes reports whether the history can be stored again. Go reads some times that it refuses to write, such as those in the zone +24:00.
func (h History) encodes() bool { return json.NewEncoder(io.Discard).Encode(h) == nil }
