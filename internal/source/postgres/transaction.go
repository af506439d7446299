package postgres

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"evenkeel.dev/evenkeel/internal/source"
)

// numberTypes are the OIDs of bigint, smallint, integer, real, double precision and numeric.
var numberTypes = []uint32{20, 21, 23, 700, 701, 1700}

// begin ends with a query, because after its first one a transaction cannot be made writable.
// The whole result is wanted, which the planner would not assume of a cursor.
const begin = `BEGIN READ ONLY;
SET LOCAL statement_timeout = %d;
SET LOCAL idle_in_transaction_session_timeout = %d;
SET LOCAL cursor_tuple_fraction = 1;
SELECT`

// transaction runs one query. The pool rolls it back.
//
// A tenant's text is only ever sent by the extended protocol, in which the server refuses more than one statement.
// It only runs as the query of a cursor, which can be nothing but a SELECT, and of which we fetch no more than two rows.
type transaction struct {
	conn    *pgconn.PgConn
	address string
}

func (t transaction) run(ctx context.Context, query string, timeout time.Duration) source.Answer {
	if err := t.conn.Exec(ctx, fmt.Sprintf(begin, timeout.Milliseconds(), (timeout+grace).Milliseconds())).Close(); err != nil {
		return source.Answer{Err: describeConnection(t.address, err)}
	}
	statement, err := t.conn.Prepare(ctx, "", query, nil)
	if err != nil {
		return source.Answer{Err: describeParsing(t.address, err)}
	}
	if err := checkShape(statement); err != nil {
		return source.Answer{Err: err}
	}
	if _, err := t.conn.ExecParams(ctx, "DECLARE answer NO SCROLL CURSOR FOR "+query, nil, nil, nil, nil).Close(); err != nil {
		return source.Answer{Err: describeRunning(t.address, err)}
	}
	result := t.conn.ExecParams(ctx, "FETCH 2 FROM answer", nil, nil, nil, nil).Read()
	if result.Err != nil {
		return source.Answer{Err: describeRunning(t.address, result.Err)}
	}
	return number(result.Rows)
}

func checkShape(statement *pgconn.StatementDescription) error {
	switch {
	case len(statement.Fields) == 0:
		return errNotSelect
	case len(statement.ParamOIDs) > 0:
		return errors.New("the query has a parameter such as $1; write its value instead")
	case len(statement.Fields) > 1:
		return errors.New("the query returns several columns; select only the number")
	case !slices.Contains(numberTypes, statement.Fields[0].DataTypeOID):
		return errors.New("the query's result is not of a number type; cast it with ::numeric, or use extract(epoch FROM ...) for an interval")
	}
	return nil
}

func number(rows [][][]byte) source.Answer {
	switch {
	case len(rows) > 1:
		return source.Answer{Err: errors.New("the query returns several rows; reduce them to one with count(*), sum or max")}
	case len(rows) == 0 || len(rows[0]) == 0 || rows[0][0] == nil:
		return source.Answer{Empty: true}
	}
	value, err := strconv.ParseFloat(string(rows[0][0]), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return source.Answer{Err: errors.New("the query's result is not a finite number")}
	}
	return source.Answer{Value: value}
}
