// Package httpauth adds a metric's credentials to its requests: basic authentication, OAuth2's
// client-credentials grant, or Amazon's Signature Version 4.
package httpauth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/utils/lru"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

// remembered bounds the tokens and AWS sessions in memory. One that is dropped is fetched again.
const remembered = 1024

// Authorizer remembers short-lived credentials between requests. It is safe for concurrent use.
type Authorizer struct{ credentials *lru.Cache }

// New returns an Authorizer that remembers nothing yet.
func New() *Authorizer { return &Authorizer{credentials: lru.New(remembered)} }

// Authorize adds the one scheme that auth sets, if any. It must be the last change to req, which
// SigV4 signs. client fetches OAuth2 tokens, so that the token URL is guarded as req's is.
func (a *Authorizer) Authorize(req *http.Request, auth v1alpha1.Authentication, client *http.Client) error {
	basic, oauth2, sigv4 := auth.BasicAuth != v1alpha1.BasicAuth{}, usesOAuth2(auth.OAuth2), auth.Sigv4 != v1alpha1.Sigv4{}
	switch {
	case basic && oauth2, basic && sigv4, oauth2 && sigv4:
		return errors.New("authentication: set only one of basicAuth, oauth2 and sigv4")
	case basic && (auth.BasicAuth.Username == "" || auth.BasicAuth.Password == ""):
		return errors.New("authentication.basicAuth: needs both username and password")
	case basic:
		req.SetBasicAuth(oneLine(auth.BasicAuth.Username), oneLine(auth.BasicAuth.Password))
	case oauth2:
		return inField("oauth2", a.AddToken(req, auth.OAuth2, client))
	case sigv4 && workspaceRegion(req.URL) == "":
		return errors.New("authentication.sigv4: works only for Amazon's own addresses, " +
			"such as https://aps-workspaces.REGION.amazonaws.com/workspaces/ID")
	case sigv4, workspaceRegion(req.URL) != "" && req.Header.Get("Authorization") == "":
		return inField("sigv4", a.sign(req, auth.Sigv4))
	}
	return nil
}

// Forget drops the token for auth after a request has failed, in case the server revoked it.
func (a *Authorizer) Forget(auth v1alpha1.Authentication) {
	a.credentials.Remove(tokenKey(auth.OAuth2))
}

// tokenKey covers the client secret, so that nobody gets a token without knowing it.
func tokenKey(config v1alpha1.OAuth2) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q", config))
}

// oneLine drops the line ending of a Secret that was made from a file.
func oneLine(value string) string { return strings.TrimRight(value, "\r\n") }

func inField(scheme string, err error) error {
	if err != nil {
		return fmt.Errorf("authentication.%s: %w", scheme, err)
	}
	return nil
}
