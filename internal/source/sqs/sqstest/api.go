package sqstest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/source/sourcetest"
)

// RoleKeyID signs the calls of those who have assumed RoleARN.
const RoleKeyID = "role-key"

const (
	roleSecret = "role-s3cret"
	roleToken  = "role-token-s3cret"
	// queueURL is followed by a queue's name. Nothing listens there, so a client that dials it fails.
	queueURL = "http://127.0.0.1:1/" + Account + "/"
)

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	action, isSQS := strings.CutPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS.")
	if !isSQS {
		s.assumeRole(w, r, body)
		return
	}
	switch {
	case signedBy(r, body, "sqs", sourcetest.Username, s.secret):
		s.calls = append(s.calls, Call{action, sourcetest.Username})
	case signedBy(r, body, "sqs", RoleKeyID, roleSecret) && r.Header.Get("X-Amz-Security-Token") == roleToken:
		s.calls = append(s.calls, Call{action, RoleKeyID})
	default:
		refuse(w, http.StatusForbidden, "SignatureDoesNotMatch")
		return
	}
	s.answer(w, action, body)
}

func (s *Server) answer(w http.ResponseWriter, action string, body []byte) {
	var input struct {
		QueueName, QueueURL, QueueOwnerAWSAccountID string
		AttributeNames                              []string
	}
	if json.Unmarshal(body, &input) != nil {
		refuse(w, http.StatusBadRequest, "SerializationException")
		return
	}
	queue, exists := s.queues[cmp.Or(input.QueueName, strings.TrimPrefix(input.QueueURL, queueURL))]
	switch {
	case !exists || cmp.Or(input.QueueOwnerAWSAccountID, Account) != Account:
		refuse(w, http.StatusBadRequest, "QueueDoesNotExist")
	case action == "GetQueueUrl":
		reply(w, http.StatusOK, map[string]string{"QueueUrl": queueURL + input.QueueName})
	case action == "GetQueueAttributes":
		all := map[string]int{
			"ApproximateNumberOfMessages":           queue.Visible,
			"ApproximateNumberOfMessagesNotVisible": queue.InFlight,
			"ApproximateNumberOfMessagesDelayed":    queue.Delayed,
		}
		asked := map[string]string{}
		for _, name := range input.AttributeNames {
			if count, known := all[name]; known {
				asked[name] = strconv.Itoa(count)
			}
		}
		reply(w, http.StatusOK, map[string]any{"Attributes": asked})
	default:
		refuse(w, http.StatusBadRequest, "InvalidAction")
	}
}

// refuse words its message differently each time, as AWS may.
func refuse(w http.ResponseWriter, status int, code string) {
	reply(w, status, map[string]string{"__type": "com.amazonaws.sqs#" + code, "message": "request " + rand.Text() + " failed"})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/x-amz-json-1.0")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have gone.
}

func (s *Server) assumeRole(w http.ResponseWriter, r *http.Request, body []byte) {
	form, _ := url.ParseQuery(string(body))
	if !signedBy(r, body, "sts", sourcetest.Username, s.secret) || form.Get("Action") != "AssumeRole" || form.Get("RoleArn") != RoleARN {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error><RequestId>%s</RequestId></ErrorResponse>", rand.Text())
		return
	}
	s.calls = append(s.calls, Call{"AssumeRole", sourcetest.Username})
	fmt.Fprintf(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>"+
		"<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>",
		RoleKeyID, roleSecret, roleToken, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
}
