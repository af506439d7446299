package sourcetest

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/source"
)

// Config is what each kind of source exports.
type Config interface {
	Validate() error
	Open() source.Source
}

// Open makes a source that ends with the test.
func Open(t testing.TB, config Config) source.Source {
	t.Helper()
	Must(t, config.Validate())
	s := config.Open()
	t.Cleanup(s.Close)
	return s
}

// Fails checks that the answer to a question is an error that has want in it.
func Fails(t testing.TB, s source.Source, question source.Question, want string) {
	t.Helper()
	if got := Read(s, question); got.Err == nil || !strings.Contains(got.Err.Error(), want) {
		t.Errorf("%+v: got %+v, want an error with %q", question, got, want)
	}
}

// Validates checks settings in YAML against the start of the error that each must get, which is "" for none.
func Validates[C Config](t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		var config C
		Must(t, yaml.UnmarshalStrict([]byte(text), &config))
		if err := config.Validate(); (err == nil) != (want == "") || (err != nil && !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
