package compatibility

import (
	"go/types"
	"testing"
)

// Every Event is sent as an event.Event, so its reasons are whatever can reach that struct's field.
// In a reason such as AnalysisRunPHASE, PHASE is the phase that was reached. The phases are among the exported Go names.
func TestEventReasons(t *testing.T) {
	f := newFlow(t)
	f.placeholders = map[types.Type]string{f.lookup(t, "api/rollouts/v1alpha1", "AnalysisPhase").Type(): "PHASE"}
	field, _, _ := types.LookupFieldOrMethod(f.lookup(t, "internal/event", "Event").Type(), false, nil, "Reason")
	checkList(t, "reasons", without(f.valuesIn(field.(*types.Var)), []string{""}))
}
