package annotation

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func wantFault(t *testing.T, name string, faults Faults, part string) {
	t.Helper()
	if part == "" && len(faults) > 0 || part != "" && (len(faults) != 1 || !strings.Contains(faults[0].String(), part)) {
		t.Errorf("%s: got %v, want %q", name, faults, part)
	}
}

func mounting(annotation string, configMaps ...string) *corev1.PodTemplateSpec {
	pod := &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{annotation: "1"}}}
	for _, name := range configMaps {
		source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{ConfigMap: source}})
	}
	return pod
}

func TestConfigIsComparedWithThePods(t *testing.T) {
	var many []string
	for i := range 51 {
		many = append(many, fmt.Sprintf("c%02d", i))
	}
	const shared = "both revisions read the same ConfigMap/a,"
	for name, c := range map[string]struct {
		config string
		pod    *corev1.PodTemplateSpec
		want   string
	}{
		"checksum/secret":       {"", mounting("checksum/secret", "a"), shared},
		"checksum-config":       {"", mounting("checksum-config", "a"), shared},
		"configHash":            {"", mounting("example.com/configHash", "a"), shared},
		"another hash":          {"", mounting("git-hash", "a"), ""},
		"a key of ours":         {"", mounting("prometheus.checksums.evenkeel.dev/query", "a"), ""},
		"nothing is read":       {"", mounting("checksum/config"), ""},
		"only the cluster's CA": {"", mounting("checksum/config", "kube-root-ca.crt"), ""},
		"all":                   {"all", mounting("checksum/config", "a"), ""},
		"none":                  {"none", mounting("checksum/config", "a"), ""},
		"a full list":           {"cm/a", mounting("checksum/config", "a"), ""},
		"a short list":          {"cm/b", mounting("checksum/config", "a", "b"), shared},
		"a list, no checksum":   {"cm/b", mounting("team", "a", "b"), ""},
		"an unused name":        {"cm/a, Secret/a", mounting("team", "a"), "names Secret/a, which the pods do not read"},
		"many are shared":       {"", mounting("checksum/config", many...), "ConfigMap/c02 and 48 more"},
		"too many to copy":      {"all", mounting("team", many...), "covers 51 objects"},
	} {
		own := Keys{}
		if c.config != "" {
			own[KeyConfig] = c.config
		}
		wantFault(t, name, RolloutConfigKey(own, nil).Check(c.pod), c.want)
	}
}

func TestFreezesThatDoNothingOrHoldForEver(t *testing.T) {
	now := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	const weekdays = "Mon-Fri 09:00-17:00 UTC"
	for name, c := range map[string]struct {
		own, namespace Keys
		want           string
	}{
		"no end":                {own: Keys{KeyFreeze: "true", KeyWindow: weekdays}},
		"lifted":                {own: Keys{KeyFreeze: "false"}},
		"in force":              {own: Keys{KeyFreeze: "2027-03-01T12:00:01Z"}},
		"just ended":            {own: Keys{KeyFreeze: "2027-03-01T12:00:00Z"}, want: "has ended"},
		"its last day":          {own: Keys{KeyFreeze: "2027-02-20..2027-03-01 UTC"}},
		"past dates":            {own: Keys{KeyFreeze: "2027-02-20..2027-02-28 UTC"}, want: "has ended"},
		"past and future dates": {own: Keys{KeyFreeze: "2026-12-24 UTC; 2027-12-24 UTC"}},
		"years from now":        {own: Keys{KeyWindow: "2031-01-01 UTC"}},
		"a past window":         {own: Keys{KeyWindow: "2027-03-01 08:00-10:00 UTC"}, want: "never opens again"},
		"frozen whenever open":  {own: Keys{KeyWindow: weekdays, KeyFreeze: "Mon-Fri 08:00-18:00 UTC"}, want: "leaves no time"},
		"overlapping windows":   {own: Keys{KeyWindow: "Fri-Sat 16:00-20:00 UTC"}, namespace: Keys{KeyWindow: weekdays}},
		"windows apart":         {own: Keys{KeyWindow: "Sat 09:00-17:00 UTC"}, namespace: Keys{KeyWindow: weekdays}, want: "make the two overlap"},
		"a frozen namespace":    {own: Keys{KeyWindow: weekdays}, namespace: Keys{KeyFreeze: "true"}},
	} {
		around, faults := ParseFreeze("", c.namespace)
		_, own := ParseFreeze("", c.own)
		wantFault(t, name, append(append(faults, own...), ReadFreeze(c.own, nil, nil).CheckAt(now, around)...), c.want)
	}
}
