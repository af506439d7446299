package registry

import "testing"

func TestRepositoryNames(t *testing.T) {
	for prefix, want := range map[string]string{
		"registry.test/some-owner/fork": "https registry.test/some-owner/fork/evenkeel",
		"registry.test/Team":            "",
		"docker.io/ada":                 "https docker.io/ada/evenkeel",
		"localhost:5000/":               "http localhost:5000/evenkeel",
		"10.0.0.1:5000":                 "http 10.0.0.1:5000/evenkeel",
		// A name with no host is refused, rather than sent to Docker Hub.
		"ada":                   "",
		"ada/team":              "",
		"docker.io":             "",
		"https://registry.test": "",
	} {
		got := ""
		if repository, err := (Registry{Prefix: prefix}).repository("evenkeel"); err == nil {
			got = repository.parsed.Scheme() + " " + repository.String()
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", prefix, got, want)
		}
	}
}

func TestPlainHTTPAllowsAnyHost(t *testing.T) {
	repository, err := Registry{Prefix: "registry.test:5000", PlainHTTP: true}.repository("evenkeel")
	if err != nil || repository.parsed.Scheme() != "http" {
		t.Errorf("got %s (%v)", repository.parsed.Scheme(), err)
	}
}
