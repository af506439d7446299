package freeze_test

import (
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/freeze"
)

const frozen, window, reason = annotation.KeyFreeze, annotation.KeyWindow, annotation.KeyFreezeReason

func TestAt(t *testing.T) {
	friday := time.Date(2027, 3, 26, 12, 0, 0, 0, time.UTC) // Berlin's clocks go forward on the Sunday.
	format := func(t time.Time) string { return t.UTC().Format("Mon 02 Jan 15:04") }
	for _, test := range []struct {
		name                string
		namespace, workload annotation.Keys
		want, next          string
	}{
		{name: "no keys"},
		{name: "endless", namespace: annotation.Keys{frozen: " True\n", reason: "Stock\ntaking"}, want: "the Namespace is frozen (Stock taking), with no end in sight"},
		{name: "a workload cannot lift it", namespace: annotation.Keys{frozen: "true"}, workload: annotation.Keys{frozen: "false", window: "Mon-Sun UTC"},
			want: "the Namespace is frozen, with no end in sight", next: "Sat 25 Mar 12:00"},
		{name: "an end time", workload: annotation.Keys{frozen: "2027-03-26T15:00:00+01:00"},
			want: "the workload is frozen; releases go on at Fri 26 Mar 14:00", next: "Fri 26 Mar 14:00"},
		{name: "an end time that has come", workload: annotation.Keys{frozen: "2027-03-26 12:00:00Z"}},
		{name: "dates include the last day", workload: annotation.Keys{frozen: "2027-03-25..2027-03-28 Europe/Berlin"},
			want: "the workload is frozen; releases go on at Sun 28 Mar 22:00", next: "Sun 28 Mar 22:00"},
		{name: "dates that are yet to come", workload: annotation.Keys{frozen: "2027-03-27 UTC"}, next: "Sat 27 Mar 00:00"},
		{name: "spans that touch", workload: annotation.Keys{frozen: "2027-03-27 UTC; 2027-03-26 UTC"},
			want: "the workload is frozen; releases go on at Sun 28 Mar 00:00", next: "Sat 27 Mar 00:00"},
		{name: "inside one of two windows", workload: annotation.Keys{window: "Mon-Thu UTC; Fri 09:00-14:00 Europe/Berlin;"}, next: "Fri 26 Mar 13:00"},
		{name: "outside a window", workload: annotation.Keys{window: "Mon-Thu 09:00-16:00 Europe/Berlin"},
			want: "the workload is outside its release window; releases go on at Mon 29 Mar 07:00", next: "Mon 29 Mar 07:00"},
		{name: "a freeze that ends outside the window", namespace: annotation.Keys{frozen: "2027-03-29T20:00:00Z"}, workload: annotation.Keys{window: "09:00-16:00 UTC"},
			want: "the Namespace is frozen; releases go on at Tue 30 Mar 09:00", next: "Fri 26 Mar 16:00"},
		{name: "both windows must be open", namespace: annotation.Keys{window: "Mon,Tue UTC"}, workload: annotation.Keys{window: "Tue-Fri UTC"},
			want: "the Namespace is outside its release window; releases go on at Tue 30 Mar 00:00", next: "Sat 27 Mar 00:00"},
		{name: "windows that never meet", namespace: annotation.Keys{window: "Mon UTC"}, workload: annotation.Keys{window: "Tue UTC"},
			want: "the Namespace is outside its release window, with no end in sight", next: "Mon 29 Mar 00:00"},
		{name: "a misspelt key", namespace: annotation.Keys{"release.evenkeel.dev/freez": "true"},
			want: `the freeze or window of the Namespace cannot be read: release.evenkeel.dev/freez: "true" has the unknown field "freez"; did you mean "freeze"?`},
	} {
		t.Run(test.name, func(t *testing.T) {
			namespace, _ := annotation.ParseFreeze("the Namespace", test.namespace)
			workload, _ := annotation.ParseFreeze("the workload", test.workload)
			verdict := freeze.At(friday, namespace, workload)
			if got := verdict.Describe(format); got != test.want || verdict.Holds() != (test.want != "") {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if got := format(verdict.Next); got != test.next && (test.next != "" || !verdict.Next.IsZero()) {
				t.Errorf("it asks again at %s, want %q", got, test.next)
			}
		})
	}
}

func TestWhatCannotBeReadHolds(t *testing.T) {
	for _, keys := range []annotation.Keys{
		{frozen: ""}, {frozen: "yes"}, {frozen: "2027-03-26"}, {frozen: "2027-03-26T15:00"}, {frozen: "2027-03-26 15:00 UTC"}, {frozen: "2027-03-28..2027-03-26 UTC"},
		{window: ""}, {window: "Mon-Fri 09:00-17:00"}, {window: "0 9 * * 1-5"}, {window: "Mon UTC; Tue"}, {"release.evenkeel.dev/windows": "Mon-Sun UTC"},
		{"evenkeel.dev/freeze": "true"}, {"releases.evenkeel.dev/freeze": "true"}, {"release.evenkeel.dev/frozen": "true"},
	} {
		rules, faults := annotation.ParseFreeze("the workload", keys)
		if verdict := freeze.At(time.Unix(0, 0), rules); verdict.Cause != freeze.Unreadable || !faults.Fatal() {
			t.Errorf("%v gives %+v and the faults %v", keys, verdict, faults)
		}
	}
}
