package httpauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/metric/egress"
)

const signingName = "aps"

var (
	regionName = regexp.MustCompile(`^[a-z0-9-]*$`)
	// workspaceHost matches the hosts of Amazon Managed Service for Prometheus: public, dual-stack and VPC endpoints.
	// The region's form matters, because anyone can have a host under amazonaws.com by way of a bucket.
	workspaceHost = regexp.MustCompile(`^(?:vpce-[a-z0-9-]+\.)?aps-workspaces(?:-fips)?\.([a-z]+(?:-[a-z]+)+-[0-9]+)\.` +
		`(?:(?:vpce\.)?amazonaws\.(?:com|com\.cn|eu)|api\.aws)\.?$`)
)

// workspaceRegion returns the region of the workspace at an address, or nothing if it is for another server.
// A signed request shows its server the controller's key id and session token.
func workspaceRegion(address *url.URL) string {
	match := workspaceHost.FindStringSubmatch(strings.ToLower(address.Hostname()))
	if match == nil || address.Scheme != "https" {
		return ""
	}
	return match[1]
}

func (a *Authorizer) sign(req *http.Request, config v1alpha1.Sigv4) error {
	config.Region = cmp.Or(config.Region, workspaceRegion(req.URL))
	session, err := a.session(req.Context(), config)
	if err != nil {
		return err
	}
	credentials, err := retrieve(req.Context(), session)
	if err != nil {
		return err
	}
	return SignQuery(req, credentials, session.Region)
}

// SignQuery signs a request as Amazon Managed Service for Prometheus expects. It must be the last change to req.
// It does not check the host, so that must not be of a tenant's choosing.
func SignQuery(req *http.Request, credentials aws.Credentials, region string) error {
	digest := sha256.New()
	if req.GetBody != nil {
		body, err := req.GetBody()
		if err != nil {
			return err
		}
		if _, err := io.Copy(digest, body); err != nil {
			return err
		}
	}
	// The signer would list a header without values, which is never sent.
	for name, values := range req.Header {
		if len(values) == 0 {
			delete(req.Header, name)
		}
	}
	return v4.NewSigner().SignHTTP(req.Context(), credentials, req, hex.EncodeToString(digest.Sum(nil)), signingName, region, time.Now())
}

// OwnAWS returns the controller's own AWS settings, and the credentials that they yield at present.
func (a *Authorizer) OwnAWS(ctx context.Context) (aws.Config, aws.Credentials, error) {
	session, err := a.session(ctx, v1alpha1.Sigv4{})
	if err != nil {
		return aws.Config{}, aws.Credentials{}, err
	}
	if session.Region == "" {
		return aws.Config{}, aws.Credentials{}, errors.New("the controller has no AWS region; set AWS_REGION in the chart value extraEnv")
	}
	credentials, err := retrieve(ctx, session)
	return session.Copy(), credentials, err
}

// ForgetWorkspace drops the session that signed a request to address, after that has failed. A session reads the
// controller's files once, and a client of STS keeps what it derived from a secret, so neither would follow new keys.
func (a *Authorizer) ForgetWorkspace(address string, config v1alpha1.Sigv4) {
	if parsed, err := egress.ParseURL(address); err == nil && workspaceRegion(parsed) != "" {
		config.Region = cmp.Or(config.Region, workspaceRegion(parsed))
		a.credentials.Remove(config)
	}
}

// ForgetOwnAWS is ForgetWorkspace for the session of OwnAWS.
func (a *Authorizer) ForgetOwnAWS() { a.credentials.Remove(v1alpha1.Sigv4{}) }

func retrieve(ctx context.Context, session *aws.Config) (aws.Credentials, error) {
	credentials, err := session.Credentials.Retrieve(ctx)
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return credentials, fmt.Errorf("AWS gave no credentials: %s", refusal.ErrorCode())
	} else if err != nil {
		return credentials, errors.New("the controller has no AWS credentials; give its ServiceAccount a role")
	}
	return credentials, nil
}

// session uses the SDK's own HTTP client: the controller's credentials come from the very
// addresses that tenants are kept away from.
func (a *Authorizer) session(ctx context.Context, config v1alpha1.Sigv4) (*aws.Config, error) {
	if known, found := a.credentials.Get(config); found {
		return known.(*aws.Config), nil
	}
	if !regionName.MatchString(config.Region) {
		return nil, errors.New("region: must be a name such as eu-west-1")
	}
	session, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(config.Region), awsconfig.WithSharedConfigProfile(config.Profile))
	if err != nil {
		return nil, fmt.Errorf("load the controller's AWS configuration: %w", err)
	}
	if config.RoleARN != "" {
		session.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(session), config.RoleARN))
	}
	a.credentials.Add(config, &session)
	return &session, nil
}
