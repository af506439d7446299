package harness

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// Mark is a moment in the audit log. The zero Mark is the sandbox's start.
type Mark struct {
	offset int64
	at     time.Time
}

// Write is one request that tried to change the cluster, whether or not it did.
type Write struct {
	// At is when the server received it, and Answered when it had finished with it.
	At, Answered                           time.Time
	User, Verb                             string
	Resource, Subresource, Namespace, Name string
	Code                                   int
	// DryRun marks a request that asked the server to store nothing.
	DryRun bool
}

func (w Write) String() string {
	return fmt.Sprintf("%s %s %s/%s (%d)", w.Verb, strings.TrimSuffix(w.Resource+"/"+w.Subresource, "/"), w.Namespace, w.Name, w.Code)
}

// Mark returns the present moment.
func (c *Cluster) Mark() Mark {
	mark := Mark{at: time.Now()}
	if info, err := os.Stat(c.auditLog); err == nil { // The offset only saves reading.
		mark.offset = info.Size()
	}
	return mark
}

// Writes lists the write requests that a user has sent since a mark, or everyone's if user is
// empty. Access and token reviews store nothing and are left out; Leases and Events are not.
func (c *Cluster) Writes(since Mark, user string) ([]Write, error) {
	file, err := os.Open(c.auditLog)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	// Start a byte early and drop one line, in case the mark fell inside an entry.
	if _, err := file.Seek(max(0, since.offset-1), io.SeekStart); err != nil {
		return nil, err
	}
	var writes []Write
	for reader, skip := bufio.NewReader(file), since.offset > 0; ; skip = false {
		line, err := reader.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF):
			return writes, nil
		case err != nil:
			return nil, err
		case skip || !bytes.Contains(line, []byte(user)):
			continue
		}
		w, err := readWrite(line)
		if err != nil {
			return nil, fmt.Errorf("read the audit log: %w", err)
		}
		if (user == "" || w.User == user) && !w.At.Before(since.at) && !strings.HasSuffix(w.Resource, "reviews") {
			writes = append(writes, w)
		}
	}
}

func readWrite(line []byte) (Write, error) {
	var e struct {
		Verb, RequestURI         string
		User                     struct{ Username string }
		ObjectRef                struct{ Resource, Subresource, Namespace, Name string }
		ResponseStatus           struct{ Code int }
		RequestReceivedTimestamp time.Time
		StageTimestamp           time.Time
	}
	err := json.Unmarshal(line, &e)
	return Write{
		At: e.RequestReceivedTimestamp, Answered: e.StageTimestamp,
		User: e.User.Username, Verb: e.Verb, Code: e.ResponseStatus.Code, DryRun: strings.Contains(e.RequestURI, "dryRun="),
		Resource: e.ObjectRef.Resource, Subresource: e.ObjectRef.Subresource, Namespace: e.ObjectRef.Namespace, Name: e.ObjectRef.Name,
	}, err
}
