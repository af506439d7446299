package httpauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/metric/egress"
)

func usesOAuth2(config v1alpha1.OAuth2) bool {
	return config.TokenURL != "" || config.ClientID != "" || config.ClientSecret != "" || len(config.Scopes) > 0
}

// Bearer is Authorize for a provider that knows only OAuth2.
func (a *Authorizer) Bearer(req *http.Request, auth v1alpha1.Authentication, client *http.Client) error {
	switch {
	case auth.BasicAuth != v1alpha1.BasicAuth{}:
		return errors.New("authentication.basicAuth: works only with prometheus; set an Authorization header")
	case auth.Sigv4 != v1alpha1.Sigv4{}:
		return errors.New("authentication.sigv4: works only with prometheus")
	case usesOAuth2(auth.OAuth2):
		return inField("oauth2", a.AddToken(req, auth.OAuth2, client))
	}
	return nil
}

// AddToken adds a token of the client-credentials grant, which it fetches with client unless it has one that is valid.
func (a *Authorizer) AddToken(req *http.Request, config v1alpha1.OAuth2, client *http.Client) error {
	known, _ := a.credentials.Get(tokenKey(config))
	token, _ := known.(*oauth2.Token)
	if !token.Valid() {
		var err error
		if token, err = fetchToken(req.Context(), config, client); err != nil {
			return err
		}
		a.credentials.Add(tokenKey(config), token)
	}
	token.SetAuthHeader(req)
	return nil
}

// errorCode matches the codes of RFC 6749. A server's free text could repeat the client secret.
var errorCode = regexp.MustCompile(`^(invalid|unauthorized|unsupported|access)_[a-z_]{1,20}$`)

func fetchToken(ctx context.Context, config v1alpha1.OAuth2, client *http.Client) (*oauth2.Token, error) {
	address, err := egress.ParseURL(config.TokenURL)
	switch {
	case err != nil:
		return nil, fmt.Errorf("tokenUrl %w", err)
	case config.ClientID == "" || config.ClientSecret == "":
		return nil, errors.New("needs both clientId and clientSecret")
	}
	grant := clientcredentials.Config{
		TokenURL: address.String(), ClientID: oneLine(config.ClientID), ClientSecret: oneLine(config.ClientSecret), Scopes: config.Scopes,
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err == nil {
		return token, nil
	}
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if limit := egress.RateLimit(refusal.Response); limit != nil {
			return nil, fmt.Errorf("%s: %w", address.Host, limit)
		}
		reason := egress.Response{Status: refusal.Response.StatusCode}.StatusText()
		if errorCode.MatchString(refusal.ErrorCode) {
			reason += " (" + refusal.ErrorCode + ")"
		}
		return nil, fmt.Errorf("%s gave no token: %s", address.Host, reason)
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%s: %w", address.Host, egress.Describe(err))
	}
	return nil, fmt.Errorf("the answer from %s holds no access token", address.Host)
}
