package egress

import "errors"

// ErrNoData is wrapped by the error for an answer that is sound, but holds nothing to judge.
var ErrNoData = errors.New("no data")
