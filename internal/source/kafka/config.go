package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/sasl"
	saslaws "github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"evenkeel.dev/evenkeel/internal/source/awsauth"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

// The SASL mechanisms, as Kafka spells them.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
	MSKIAM      = "AWS_MSK_IAM"
)

// Config is one Kafka cluster.
type Config struct {
	// Brokers are asked for the addresses of the rest.
	Brokers []string        `json:"brokers"`
	TLS     *credential.TLS `json:"tls,omitempty"`
	SASL    *SASL           `json:"sasl,omitempty"`
}

// SASL is how each new connection signs in.
type SASL struct {
	Mechanism string `json:"mechanism"`
	// Username and PasswordFile are for PLAIN and SCRAM.
	Username     string `json:"username,omitempty"`
	PasswordFile string `json:"passwordFile,omitempty"`
	// TokenFile is for OAUTHBEARER.
	TokenFile string `json:"tokenFile,omitempty"`
	// AWS is for AWS_MSK_IAM.
	AWS *awsauth.Config `json:"aws,omitempty"`
}

// Validate reads no files.
func (c Config) Validate() error {
	if len(c.Brokers) == 0 {
		return errors.New("brokers: must list at least one host:port")
	}
	for i, address := range c.Brokers {
		if err := credential.CheckAddress(address); err != nil {
			return fmt.Errorf("brokers[%d]: %w", i, err)
		}
	}
	if err := c.TLS.Validate(); err != nil {
		return fmt.Errorf("tls: %w", err)
	}
	if c.SASL == nil {
		return nil
	}
	if err := c.SASL.validate(); err != nil {
		return fmt.Errorf("sasl: %w", err)
	}
	if c.SASL.Mechanism == MSKIAM && c.TLS == nil {
		return errors.New("sasl: AWS_MSK_IAM works only over TLS; add tls: {}")
	}
	return nil
}

func (s SASL) validate() error {
	switch s.Mechanism {
	case Plain, ScramSHA256, ScramSHA512:
		if s.Username == "" || s.PasswordFile == "" || s.TokenFile != "" || s.AWS != nil {
			return fmt.Errorf("%s takes username and passwordFile, and nothing else", s.Mechanism)
		}
	case OAuthBearer:
		if s.TokenFile == "" || s != (SASL{Mechanism: OAuthBearer, TokenFile: s.TokenFile}) {
			return errors.New("OAUTHBEARER takes tokenFile, and nothing else")
		}
	case MSKIAM:
		if s.AWS == nil || s != (SASL{Mechanism: MSKIAM, AWS: s.AWS}) {
			return errors.New("AWS_MSK_IAM takes aws, and nothing else")
		}
		if err := s.AWS.Validate(); err != nil {
			return fmt.Errorf("aws: %w", err)
		}
	default:
		return errors.New("mechanism: must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM")
	}
	return nil
}

// mechanism reads its secret each time that a connection signs in.
func (s SASL) mechanism() sasl.Mechanism {
	switch s.Mechanism {
	case ScramSHA256:
		return scram.Sha256(s.scramAuth)
	case ScramSHA512:
		return scram.Sha512(s.scramAuth)
	case OAuthBearer:
		return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
			token, err := credential.Secret("tokenFile", s.TokenFile)
			return oauth.Auth{Token: token}, err
		})
	case MSKIAM:
		provider := s.AWS.Provider()
		return saslaws.ManagedStreamingIAM(func(ctx context.Context) (saslaws.Auth, error) {
			keys, err := provider.Retrieve(ctx)
			return saslaws.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken}, err
		})
	default:
		return plain.Plain(func(context.Context) (plain.Auth, error) {
			password, err := credential.Secret("passwordFile", s.PasswordFile)
			return plain.Auth{User: s.Username, Pass: password}, err
		})
	}
}

func (s SASL) scramAuth(context.Context) (scram.Auth, error) {
	password, err := credential.Secret("passwordFile", s.PasswordFile)
	return scram.Auth{User: s.Username, Pass: password}, err
}
