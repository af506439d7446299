package awsauth

import (
	"context"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// Signer remembers nothing between requests. The SDK's own keeps what it derived from a secret until midnight, under the key's ID.
// So it would go on failing after a wrong secret was put right, or after the two files were read in mid-rotation.
type Signer struct{}

// SignHTTP adds Signature Version 4 to request.
func (Signer) SignHTTP(
	ctx context.Context, keys aws.Credentials, request *http.Request, bodyHash, service, region string, at time.Time, options ...func(*v4.SignerOptions),
) error {
	return v4.NewSigner().SignHTTP(ctx, keys, request, bodyHash, service, region, at, options...)
}
