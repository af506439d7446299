package postgres

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/source/credential"
)

var (
	// errTooSlow is a timeout to the poller too, which then keeps the query apart from those that are answered.
	errTooSlow   = fmt.Errorf("%w: the query did not end within the source's timeout; give it an index, or less to read", egress.ErrTimeout)
	errNotSelect = errors.New("the query must be one SELECT that changes nothing")
)

// The SQLSTATEs that have words of their own here.
const (
	featureNotSupported   = "0A000"
	cardinalityViolation  = "21000"
	outOfRange            = "22003"
	divisionByZero        = "22012"
	invalidText           = "22P02"
	readOnlyTransaction   = "25006"
	invalidPassword       = "28P01"
	insufficientPrivilege = "42501"
	syntaxError           = "42601"
	queryCanceled         = "57014"
)

// describeConnection words an error in which no tenant's query had a part.
func describeConnection(address string, err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case ok && refusal.Code == invalidPassword:
		return fmt.Errorf("%s: the username or password is missing or wrong", address)
	case ok:
		return fmt.Errorf("%s: %.200s", address, refusal.Message)
	}
	return credential.Describe(address, err)
}

// describeParsing quotes the server, which has read no row yet, and so can only speak of the query itself.
func describeParsing(address string, err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !endsSession(refusal) && refusal.Code != queryCanceled {
		return fmt.Errorf("the query is not valid: %.200s", refusal.Message)
	}
	return describeRunning(address, err)
}

// describeRunning never quotes the server, whose message may now hold the content of a row.
func describeRunning(address string, err error) error {
	if _, tooLong := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); tooLong {
		return fmt.Errorf("the server's reply is larger than %d MiB", maxMessageBytes>>20)
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || endsSession(refusal) {
		return describeConnection(address, err)
	}
	switch refusal.Code {
	case queryCanceled:
		return errTooSlow
	case syntaxError, featureNotSupported, readOnlyTransaction:
		return errNotSelect
	case insufficientPrivilege:
		return errors.New("the source's role lacks a right to a table or function of the query; an administrator can grant it")
	case divisionByZero:
		return errors.New("the query divides by zero; guard the divisor with nullif")
	case invalidText, outOfRange:
		return errors.New("the query converts a value that does not fit its type")
	case cardinalityViolation:
		return errors.New("a subquery returns several rows where one is expected")
	}
	return fmt.Errorf("the query failed with SQLSTATE %.5s; the server's log has the message", refusal.Code)
}

// endsSession is true of a shutdown, for one. A query cannot raise such an error.
func endsSession(refusal *pgconn.PgError) bool { return refusal.SeverityUnlocalized == "FATAL" }
