package preview

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inspect/manifest"
)

func (p *previewer) report(source *manifest.Object, faults ...annotation.Fault) {
	for _, fault := range faults {
		at := source.Locate(fault.Key, fault.Origin == annotation.OnTemplate)
		p.Findings = append(p.Findings, Finding{
			File: at.File, Line: at.Line, Severity: severity(fault.Warning), Object: nameOf(source), Key: fault.Key, Message: fault.String(),
		})
	}
}

func (p *previewer) reportField(source *manifest.Object, severity Severity, fault *manifest.FieldError) {
	at := source.LocateField(fault.Path...)
	p.Findings = append(p.Findings, Finding{File: at.File, Line: at.Line, Severity: severity, Object: nameOf(source), Message: escape(fault.Message, 1000)})
}

// reportNotice reports what stands in the way of the object as a whole.
func (p *previewer) reportNotice(source *manifest.Object, severity Severity, message string) {
	at := source.Locate("", false)
	p.Findings = append(p.Findings, Finding{File: at.File, Line: at.Line, Severity: severity, Object: nameOf(source), Message: escape(message, 1000)})
}

func nameOf(source *manifest.Object) string {
	return escape(source.GetKind()+"/"+cmp.Or(source.GetName(), source.GetGenerateName()), 320)
}

// escape cuts a user's text to a number of characters, and writes what a terminal would not show as Go's escapes.
func escape(text string, limit int) string {
	var escaped strings.Builder
	for _, r := range fmt.Sprintf("%.*s", limit, text) {
		if strconv.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}
