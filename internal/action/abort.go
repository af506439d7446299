package action

import "context"

// Abort sends the traffic back to the stable revision. It is written at once, whether or not a controller is running,
// and even if the spec is invalid or the new pod template has no ReplicaSet yet.
func (s *Sender) Abort(ctx context.Context, t Target) (Result, error) {
	var aborted *release
	c := command{needs: sameRelease, mustLand: true, decide: func(r *release) (change, error) {
		aborted = r
		return abort(r)
	}}
	result, err := s.send(ctx, t, c)
	if err != nil || !aborted.newTemplate || !aborted.behind {
		return result, err
	}
	// Argo Rollouts clears an abort when it starts the release of a new template, so look once more after that.
	r, err := s.reader.awaitController(ctx, t, aborted)
	switch {
	case err != nil, r.behind, r.templateIgnored(), r.position.Template != aborted.position.Template:
		return result, nil //nolint:nilerr // The abort is written, and the result says no more than that.
	case r.Status.Abort:
		return r.result(true, "aborted "+r.revision())
	case !r.updating():
		return r.result(true, "asked for an abort, but "+r.revision()+" is stable and no release is under way")
	}
	t.Seen = Seen{Position: &r.position}
	return s.sendFrom(ctx, t, c, r)
}

func abort(r *release) (change, error) {
	// A full promotion that the controller has yet to take up would end this abort, although it came first.
	c := change{status: fields{"abort": true, "promoteFull": nil}, message: "aborted " + r.revision()}
	switch {
	case r.mayHaveNewTemplate():
		// With an earlier abort's time left in place, this would pass for that abort, which a new template ends.
		c.status["abortedAt"] = nil
		if r.behind {
			c.message = "asked for an abort, but no controller has taken up its latest change yet"
		} else if !r.updating() {
			c.message = "asked for an abort of any release that has yet to start"
		}
	case r.Status.Abort && !r.Status.PromoteFull:
		return change{message: r.revision() + " is aborted already"}, nil
	case !r.updating():
		return change{}, idle("%s; to leave %s, use undo", nothingUnderWay, r.revision())
	}
	return c, nil
}
