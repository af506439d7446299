package service

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode"

	"evenkeel.dev/evenkeel/internal/metric/egress"
)

// PermanentError is a failure that trying again cannot help. Services return it as a pointer.
type PermanentError struct{ Err error }

func (e *PermanentError) Error() string { return e.Err.Error() }
func (e *PermanentError) Unwrap() error { return e.Err }

func permanent(format string, args ...any) error {
	return &PermanentError{Err: fmt.Errorf(format, args...)}
}

func isPermanent(err error) bool {
	_, ok := errors.AsType[*PermanentError](err)
	return ok
}

// RetryAfter tells how long a rate limit asked its client to wait. It is zero for other errors, and if the server did not say.
func RetryAfter(err error) time.Duration {
	if limit, ok := errors.AsType[*egress.RateLimitError](err); ok {
		return limit.Reset
	}
	return 0
}

// connectionError words a failure to reach host or to hear from it.
func connectionError(host string, err error) error {
	cause := egress.Describe(err)
	if _, refused := errors.AsType[*egress.RefusedError](cause); refused {
		return permanent("%s: %w", host, cause)
	}
	return fmt.Errorf("%s: %w", host, cause)
}

// excerpt makes a server's words fit for an error: short, on one line, and without the secrets that it may repeat.
func excerpt(answer string, secrets []string) string {
	words := strings.FieldsFunc(egress.Mask(answer, secrets), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return shorten(strings.Join(words, " "), 200)
}

func typeInWords(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a map"
	}
	return "a whole number"
}
