package nats

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"evenkeel.dev/evenkeel/internal/source"
)

const nameRule = `must have at most 255 bytes, and no white space or any of . * > / \`

// isName reports whether text can name a stream, a consumer or a domain. Such a name is one token of a subject, and no wildcard.
func isName(text string) bool {
	return text != "" && len(text) <= 255 && utf8.ValidString(text) && !strings.ContainsAny(text, `.*>/\ `) &&
		!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

func infoSubject(domain string, question source.Question) (string, error) {
	switch {
	case question.Queue == "" || question.Consumer == "":
		return "", errors.New("NATS needs the name of a stream as the queue, and that of a durable consumer")
	case !isName(question.Queue):
		return "", errors.New("the name of a stream " + nameRule)
	case !isName(question.Consumer):
		return "", errors.New("the name of a consumer " + nameRule)
	}
	api := "$JS.API"
	if domain != "" {
		api = "$JS." + domain + ".API"
	}
	return api + ".CONSUMER.INFO." + question.Queue + "." + question.Consumer, nil
}

// consumerInfo is what matters here of JetStream's reply. It is the same for pull and push consumers.
type consumerInfo struct {
	Waiting  *uint64 `json:"num_pending"`
	InFlight *uint64 `json:"num_ack_pending"`
	Cluster  *struct {
		Leader string `json:"leader"`
	} `json:"cluster"`
	Error *apiError `json:"error"`
}

type apiError struct {
	Code        int    `json:"err_code"`
	Description string `json:"description"`
}

// JetStream's error codes.
const (
	consumerNotFound = 10014
	streamNotFound   = 10059
)

func readInfo(reply []byte, question source.Question) source.Answer {
	var info consumerInfo
	err := json.Unmarshal(reply, &info)
	switch {
	case info.Error != nil:
		return source.Answer{Err: info.Error.about(question)}
	case err != nil || info.Waiting == nil || info.InFlight == nil:
		return source.Answer{Err: errors.New("the reply is not JetStream's account of a consumer")}
	case info.Cluster != nil && info.Cluster.Leader == "":
		// A replica may answer for a group that has lost its leader, and its counts are not current.
		return source.Answer{Err: fmt.Errorf("consumer %q of stream %q has no leader", question.Consumer, question.Queue)}
	}
	return source.Answer{Value: float64(*info.Waiting) + float64(*info.InFlight), InFlight: float64(*info.InFlight)}
}

func (e apiError) about(question source.Question) error {
	switch e.Code {
	case streamNotFound:
		return fmt.Errorf("stream %q does not exist", question.Queue)
	case consumerNotFound:
		return fmt.Errorf("stream %q has no consumer %q", question.Queue, question.Consumer)
	}
	return fmt.Errorf("JetStream error %d: %.200s", e.Code, e.Description)
}
