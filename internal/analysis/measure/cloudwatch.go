package measure

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"

	"evenkeel.dev/evenkeel/internal/metric/cloudwatch"
)

const cloudWatchLookBack = "5m"

func (a *attempt) cloudWatch(ctx context.Context) (sample, error) {
	spec := a.filled.Provider.CloudWatch
	span, err := lookBack(cmp.Or(spec.Interval, cloudWatchLookBack))
	if err != nil {
		return sample{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	// A metric names no region, role or address, so these credentials go only where the controller's own settings say.
	session, key, err := a.auth.OwnAWS(ctx)
	if err != nil {
		a.auth.ForgetOwnAWS()
		return sample{}, err
	}
	session.Credentials = credentials.StaticCredentialsProvider{Value: key} // So that those in use are those that are hidden.
	a.hidden = append(a.hidden, key.AccessKeyID, key.SecretAccessKey, key.SessionToken)
	now, shownQueries := time.Now(), formatJSON(a.Shown.Provider.CloudWatch.MetricDataQueries)
	result, err := cloudwatch.Client{HTTP: a.verifying, Session: session}.Query(ctx, spec.MetricDataQueries, now.Add(-span), now)
	if err != nil {
		if mayBeRefused(err) {
			a.auth.ForgetOwnAWS()
		}
		return sample{}, withhold(err, shownQueries)
	}
	list, numbers := make([]any, len(result.Series)), make([][]float64, len(result.Series))
	for i, series := range result.Series {
		list[i], numbers[i] = cloudWatchFields(series), series.Values
	}
	s := sample{
		result: list, text: fmt.Sprint(numbers), source: "metricDataQueries",
		nested: true, lossMarks: []string{"Messages"}, partial: result.Missing,
	}
	if len(result.Messages) > 0 && !holdsSecret(shownQueries) {
		var texts []string
		for _, message := range result.Messages {
			texts = append(texts, message.Code+": "+message.Value)
		}
		s.metadata = map[string]string{"messages": strings.Join(texts, "; ")}
	}
	return s, nil
}

// cloudWatchFields gives a series the names that conditions know from the AWS SDK.
func cloudWatchFields(series cloudwatch.Series) map[string]any {
	times, messages := make([]any, len(series.Timestamps)), make([]any, len(series.Messages))
	for i, at := range series.Timestamps {
		times[i] = at
	}
	for i, message := range series.Messages {
		messages[i] = map[string]any{"Code": message.Code, "Value": message.Value}
	}
	return map[string]any{
		"Id": series.ID, "Label": series.Label, "StatusCode": series.Status,
		"Values": series.Values, "Timestamps": times, "Messages": messages,
	}
}
