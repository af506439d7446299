package prometheus

import (
	"fmt"
	"net/http"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/metric/httpauth"
	"evenkeel.dev/evenkeel/internal/source/awsauth"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

// login adds a source's headers and credentials to its requests. It reads the files
// each time, which costs far less than the request, and leaves no copy to go stale.
type login struct {
	config Config
	// aws is set for SigV4, and tokens for OAuth2.
	aws    *awsauth.Provider
	tokens *tokens
}

func newLogin(c Config) login {
	l := login{config: c}
	if c.SigV4 != nil {
		l.aws = c.SigV4.Provider()
	}
	if c.OAuth2 != nil {
		l.tokens = &tokens{
			config: *c.OAuth2, known: httpauth.New(), turn: make(chan struct{}, 1),
			transport: &rotatingTransport{certificates: c.OAuth2.TLS.Certificates()},
		}
	}
	return l
}

func (l login) authorize(req *http.Request) error {
	if err := l.addHeaders(req); err != nil {
		return err
	}
	switch c := l.config; {
	case c.BearerTokenFile != "":
		token, err := credential.Secret("bearerTokenFile", c.BearerTokenFile)
		req.Header.Set("Authorization", "Bearer "+token)
		return err
	case c.BasicAuth != nil:
		password, err := credential.Secret("basicAuth.passwordFile", c.BasicAuth.PasswordFile)
		req.SetBasicAuth(c.BasicAuth.Username, password)
		return err
	case c.OAuth2 != nil:
		return within("oauth2", l.tokens.authorize(req))
	case c.SigV4 != nil:
		keys, err := l.aws.Retrieve(req.Context())
		if err != nil {
			return within("sigv4", err)
		}
		return httpauth.SignQuery(req, keys, c.SigV4.Region)
	}
	return nil
}

func (l login) addHeaders(req *http.Request) (err error) {
	for i, h := range l.config.Headers {
		if h.ValueFile != "" {
			if h.Value, err = credential.Secret(fmt.Sprintf("headers[%d].valueFile", i), h.ValueFile); err != nil {
				return err
			}
		}
		egress.AddHeader(req, h.Name, h.Value)
	}
	return nil
}

// tokens fetches OAuth2 tokens, and keeps each until it expires, is refused, or its secret is rotated.
type tokens struct {
	config    OAuth2
	known     *httpauth.Authorizer
	transport *rotatingTransport
	// turn lets one request fetch a token while the others wait for it.
	turn chan struct{}
}

func (t *tokens) client() (v1alpha1.OAuth2, error) {
	secret, err := credential.Secret("clientSecretFile", t.config.ClientSecretFile)
	return v1alpha1.OAuth2{TokenURL: t.config.TokenURL, ClientID: t.config.ClientID, ClientSecret: secret, Scopes: t.config.Scopes}, err
}

func (t *tokens) authorize(req *http.Request) error {
	client, err := t.client()
	if err != nil {
		return err
	}
	if err := t.transport.refresh(); err != nil {
		return err
	}
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-req.Context().Done():
		address, _ := egress.ParseURL(client.TokenURL) // It has been validated.
		return fmt.Errorf("%s: %w", address.Host, egress.Describe(req.Context().Err()))
	}
	return t.known.AddToken(req, client, t.transport.client())
}

// dropIfRefused returns a transport that has the next request fetch a new token once the server refuses one.
func (t *tokens) dropIfRefused(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if err == nil && resp.StatusCode == http.StatusUnauthorized {
			if client, err := t.client(); err == nil {
				t.known.Forget(v1alpha1.Authentication{OAuth2: client})
			}
		}
		return resp, err
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
