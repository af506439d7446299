package httpauth

import (
	"net/url"
	"testing"
)

// No request is sent.
func TestOnlyAmazonsHostsAreWorkspaces(t *testing.T) {
	for address, want := range map[string]string{
		"https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-1":     "eu-west-1",
		"https://APS-Workspaces.eu-west-1.amazonaws.com.:443":                "eu-west-1",
		"https://aps-workspaces-fips.us-gov-west-1.amazonaws.com":            "us-gov-west-1",
		"https://aps-workspaces.us-east-2.api.aws":                           "us-east-2",
		"https://vpce-0a1b-c2d3.aps-workspaces.us-east-1.vpce.amazonaws.com": "us-east-1",
		"http://aps-workspaces.eu-west-1.amazonaws.com":                      "",
		"https://prometheus.test/aps-workspaces.eu-west-1.amazonaws.com":     "",
		"https://aps-workspaces.eu-west-1.amazonaws.com.prometheus.test":     "",
		"https://aps-workspaces.eu-west-1.amazonaws.com@prometheus.test":     "",
		"https://aps-workspaces.s3-eu-west-1.amazonaws.com":                  "",
		"https://aps-workspaces-proxy.monitoring":                            "",
	} {
		parsed, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if got := workspaceRegion(parsed); got != want {
			t.Errorf("%s: got region %q, want %q", address, got, want)
		}
	}
}
