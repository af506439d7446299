// Package sqs counts the visible messages of an Amazon SQS queue, and those in flight.
// Delayed messages count once they are due, since until then no pod could take them.
package sqs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"k8s.io/utils/lru"

	"evenkeel.dev/evenkeel/internal/source"
	"evenkeel.dev/evenkeel/internal/source/awsauth"
)

const (
	maxNameLength  = 80
	rememberedURLs = 1 << 14

	visible  = types.QueueAttributeNameApproximateNumberOfMessages
	inFlight = types.QueueAttributeNameApproximateNumberOfMessagesNotVisible
)

var queueName = regexp.MustCompile(`^[a-zA-Z0-9_-]+(\.fifo)?$`)

type account struct {
	config Config
	http   *http.Client
	api    *sdk.Client
	urls   *lru.Cache // By queue name. A URL only names a queue inside a request, and is never dialled.
}

// Open connects to nothing until the first Read.
func (c Config) Open() source.Source {
	client := c.TLS.Certificates().HTTPClient()
	options := sdk.Options{
		Region:       c.Region,
		Credentials:  credentials{c.Provider()},
		HTTPClient:   boundedClient{client},
		HTTPSignerV4: awsauth.Signer{},
		Retryer:      aws.NopRetryer{}, // The next poll is the retry. Each call is billed.
	}
	if c.Endpoint != "" {
		options.BaseEndpoint = &c.Endpoint
	}
	return &account{config: c, http: client, api: sdk.New(options), urls: lru.New(rememberedURLs)}
}

// BatchSize is 1 because SQS has no call that describes several queues.
func (*account) BatchSize() int { return 1 }

func (a *account) Close() { a.http.CloseIdleConnections() }

func (a *account) Read(ctx context.Context, questions []source.Question) []source.Answer {
	answers := make([]source.Answer, len(questions))
	for i, question := range questions {
		if answers[i].Err = check(question); answers[i].Err == nil {
			answers[i] = a.count(ctx, question.Queue)
		}
	}
	return answers
}

func check(question source.Question) error {
	switch {
	case len(question.Queue) > maxNameLength || !queueName.MatchString(question.Queue):
		return fmt.Errorf("the key queue must be an SQS queue's name, not its URL or ARN: up to %d letters, digits, dashes and underscores, "+
			"which may end in .fifo", maxNameLength)
	case question.Consumer != "":
		return errors.New("SQS has no consumer groups; remove the key consumer")
	}
	return nil
}

func (a *account) count(ctx context.Context, name string) source.Answer {
	url, err := a.url(ctx, name)
	if err != nil {
		return source.Answer{Err: a.describe(name, err)}
	}
	output, err := a.api.GetQueueAttributes(ctx, &sdk.GetQueueAttributesInput{
		QueueUrl: &url, AttributeNames: []types.QueueAttributeName{visible, inFlight},
	})
	if err != nil {
		if _, gone := errors.AsType[*types.QueueDoesNotExist](err); gone {
			a.urls.Remove(name) // The credentials may now be those of another account.
		}
		return source.Answer{Err: a.describe(name, err)}
	}
	waiting, waitingErr := strconv.ParseUint(output.Attributes[string(visible)], 10, 64)
	taken, takenErr := strconv.ParseUint(output.Attributes[string(inFlight)], 10, 64)
	if waitingErr != nil || takenErr != nil {
		return source.Answer{Err: fmt.Errorf("SQS gave no counts for queue %q", name)}
	}
	return source.Answer{Value: float64(waiting) + float64(taken), InFlight: float64(taken)}
}

func (a *account) url(ctx context.Context, name string) (string, error) {
	if known, found := a.urls.Get(name); found {
		return known.(string), nil
	}
	input := &sdk.GetQueueUrlInput{QueueName: &name}
	if a.config.Account != "" {
		input.QueueOwnerAWSAccountId = &a.config.Account
	}
	output, err := a.api.GetQueueUrl(ctx, input)
	if err != nil {
		return "", err
	}
	if aws.ToString(output.QueueUrl) == "" {
		return "", errNotSQS
	}
	a.urls.Add(name, *output.QueueUrl)
	return *output.QueueUrl, nil
}

// credentials marks its errors as ready for users.
type credentials struct{ provider *awsauth.Provider }

func (c credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := c.provider.Retrieve(ctx)
	if err != nil {
		return keys, wordedError{err}
	}
	return keys, nil
}
