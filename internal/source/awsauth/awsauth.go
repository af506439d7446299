// Package awsauth finds the AWS credentials of a source: the controller's own, or keys in files, and then perhaps a role.
package awsauth

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

const stsTimeout = 30 * time.Second

var (
	regionName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	roleARN    = regexp.MustCompile(`^arn:[a-z-]+:iam::\d{12}:role/\S+$`)
)

// Config is who a source is to AWS. Without files, that is the controller itself, as the SDK's default chain finds it.
type Config struct {
	Region string `json:"region"`
	// RoleARN is assumed with the other credentials.
	RoleARN             string `json:"roleARN,omitempty"`
	AccessKeyIDFile     string `json:"accessKeyIDFile,omitempty"`
	SecretAccessKeyFile string `json:"secretAccessKeyFile,omitempty"`
	SessionTokenFile    string `json:"sessionTokenFile,omitempty"`
}

// Validate reads no files.
func (c Config) Validate() error {
	switch {
	case !regionName.MatchString(c.Region):
		return errors.New("region: must be a name such as eu-west-1")
	case c.RoleARN != "" && !roleARN.MatchString(c.RoleARN):
		return errors.New("roleARN: must have the form arn:aws:iam::123456789012:role/NAME")
	case (c.AccessKeyIDFile == "") != (c.SecretAccessKeyFile == ""):
		return errors.New("accessKeyIDFile and secretAccessKeyFile must be set together")
	case c.SessionTokenFile != "" && c.AccessKeyIDFile == "":
		return errors.New("sessionTokenFile: needs accessKeyIDFile and secretAccessKeyFile")
	}
	return nil
}

// Provider reads and sends nothing yet.
func (c Config) Provider() *Provider { return &Provider{config: c} }

// Provider yields current credentials, and is safe for concurrent use. Do not cache its results: it does so where that is right.
type Provider struct {
	config Config

	mu       sync.Mutex
	expiring aws.CredentialsProvider // Of the default chain or the role. Nil until it is first needed.
}

// Retrieve returns errors that can be shown to users.
func (p *Provider) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if p.config.AccessKeyIDFile != "" {
		// With a role too, this names a missing file, which the SDK's error would bury.
		if keys, err := p.config.readKeys(ctx); err != nil || p.config.RoleARN == "" {
			return keys, err
		}
	}
	expiring, err := p.load(ctx)
	if err != nil {
		return aws.Credentials{}, err
	}
	credentials, err := expiring.Retrieve(ctx)
	if err != nil {
		return aws.Credentials{}, p.describe(err)
	}
	return credentials, nil
}

func (p *Provider) load(ctx context.Context) (aws.CredentialsProvider, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.expiring != nil {
		return p.expiring, nil
	}
	session, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(p.config.Region))
	if err != nil {
		return nil, fmt.Errorf("load the controller's AWS configuration: %w", err)
	}
	if p.config.AccessKeyIDFile != "" {
		session.Credentials = aws.CredentialsProviderFunc(p.config.readKeys)
	}
	p.expiring = session.Credentials
	if p.config.RoleARN != "" {
		p.expiring = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(freshSTS{session}, p.config.RoleARN))
	}
	return p.expiring, nil
}

// freshSTS makes a client for each call, because a client keeps the first keys that it is given.
type freshSTS struct{ session aws.Config }

func (f freshSTS) AssumeRole(ctx context.Context, input *sts.AssumeRoleInput, options ...func(*sts.Options)) (*sts.AssumeRoleOutput, error) {
	// The cache takes away its callers' deadlines, and has them all wait for this one call.
	ctx, cancel := context.WithTimeout(ctx, stsTimeout)
	defer cancel()
	return sts.NewFromConfig(f.session).AssumeRole(ctx, input, options...)
}

// describe leaves out AWS's own message, which has a request ID.
func (p *Provider) describe(err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Errorf("AWS gave no credentials (%s); check the role and its trust policy", refusal.ErrorCode())
	}
	if _, unsent := errors.AsType[*smithyhttp.RequestSendError](err); unsent || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("AWS gave no credentials (%w); check that the controller has a role and can reach STS", egress.Describe(err))
	}
	return errors.New("the controller has no AWS credentials; give its ServiceAccount a role, or set accessKeyIDFile and secretAccessKeyFile")
}

func (c Config) readKeys(context.Context) (keys aws.Credentials, err error) {
	if keys.AccessKeyID, err = credential.Secret("accessKeyIDFile", c.AccessKeyIDFile); err != nil {
		return keys, err
	}
	if keys.SecretAccessKey, err = credential.Secret("secretAccessKeyFile", c.SecretAccessKeyFile); err != nil {
		return keys, err
	}
	keys.SessionToken, err = credential.Secret("sessionTokenFile", c.SessionTokenFile)
	return keys, err
}
