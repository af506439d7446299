package sqs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"evenkeel.dev/evenkeel/internal/metric/egress"
)

var (
	errNotSQS = wordedError{errors.New("the answer is not from SQS's API; check the source's endpoint")}
	errorCode = regexp.MustCompile(`^[A-Za-z.]{1,60}$`)
)

// wordedError carries a message for users through the SDK, which wraps it in its own.
type wordedError struct{ error }

func (e wordedError) Unwrap() error { return e.error }

// describe keeps only the code of a refusal. Its message has a request ID, and for a bad signature the session token.
func (a *account) describe(queue string, err error) error {
	if worded, ok := errors.AsType[wordedError](err); ok {
		return worded.error
	}
	if _, missing := errors.AsType[*types.QueueDoesNotExist](err); missing {
		return fmt.Errorf("queue %q does not exist in %s, or the source may not see it", queue, a.config.Region)
	}
	var response egress.Response
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		response.Status = failed.HTTPStatusCode()
	}
	refusal, refused := errors.AsType[smithy.APIError](err)
	if refused && response.Status/100 == 4 && refusal.ErrorCode() != "UnknownError" && errorCode.MatchString(refusal.ErrorCode()) {
		if _, throttled := retry.DefaultThrottleErrorCodes[refusal.ErrorCode()]; throttled {
			return throttledError{}
		}
		return fmt.Errorf("SQS answered %s for queue %q; check the source's credentials, and that they allow sqs:GetQueueUrl and sqs:GetQueueAttributes",
			refusal.ErrorCode(), queue)
	}
	switch {
	case response.OK():
		return errNotSQS.error
	case response.Status != 0:
		return fmt.Errorf("SQS answered %s", response.StatusText())
	}
	return fmt.Errorf("SQS: %w", egress.Describe(err))
}

// throttledError is a rate limit that did not come with status 429.
type throttledError struct{}

func (throttledError) Error() string { return "SQS is throttling the source's calls" }

func (throttledError) Unwrap() error { return &egress.RateLimitError{} }

// boundedClient limits the size of an answer, and words the network's failures.
type boundedClient struct{ client *http.Client }

func (b boundedClient) Do(request *http.Request) (*http.Response, error) {
	response, err := egress.Do(b.client, request)
	if err != nil {
		return nil, wordedError{err}
	}
	// SQS repeats in the body all that its headers say of an error.
	return &http.Response{StatusCode: response.Status, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(response.Body))}, nil
}
