package condition

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// Document is a result made of objects and lists, any part of which may lack data.
type Document struct {
	Value any
	// LossMarks are the fields by which a server says that the object around them lacks data. One counts
	// if it is true or a list with items.
	LossMarks []string
}

// JudgeDocument is Judge for a result whose gaps may lie further in, so that `all(result[0].Values, # < 1)`
// does not pass on an empty Values. A gap counts only in the fields that the conditions name, because answers
// have many that are null and of no interest. In an object of which they name none, all count.
func (c Conditions) JudgeDocument(document Document, now time.Time) Verdict {
	verdict := c.Judge(document.Value, now)
	if verdict.Outcome != Pass || gapIn(document.Value) == NoData {
		return verdict
	}
	fields := c.fieldsUsed(document)
	if c != (Conditions{}) && !fields.result {
		return verdict
	}
	if reason := fields.untested(anyItem, document.Value); reason != "" {
		return Verdict{Outcome: Error, Reason: reason}
	}
	return verdict
}

func (c Conditions) fieldsUsed(document Document) *fieldUsage {
	fields := &fieldUsage{marks: document.LossMarks, named: map[string]int{}, computed: map[string]int{}, tested: map[string]bool{}}
	for _, source := range []string{c.Success, c.Failure} {
		if tree, err := parser.Parse(source); err == nil { // Judge reports one that is not empty and does not compile.
			ast.Walk(&tree.Node, fields)
		}
	}
	return fields
}

// anyItem stands for the name of a field where a value is an item of a list.
const anyItem = "#"

// fieldUsage records what conditions do with the fields of a document, by the fields' names.
type fieldUsage struct {
	usage
	marks []string
	// named counts the mentions of each field, and computed those that would be an error if it were null.
	named, computed map[string]int
	// tested has the fields that are tested for being null or empty.
	tested map[string]bool
}

func (u *fieldUsage) Visit(node *ast.Node) {
	u.usage.Visit(node)
	switch n := (*node).(type) {
	case *ast.StringNode: // The name in a.b is one too.
		u.named[n.Value]++
	case *ast.BuiltinNode:
		if n.Name == "len" && len(n.Arguments) == 1 {
			u.tested[fieldOf(n.Arguments[0])] = true
		}
	case *ast.CallNode:
		if name, ok := n.Callee.(*ast.IdentifierNode); ok && len(n.Arguments) == 1 && (name.Value == "asFloat" || name.Value == "asInt") {
			u.computed[fieldOf(n.Arguments[0])]++
		}
	case *ast.BinaryNode:
		u.visitOperator(n)
	}
}

func (u *fieldUsage) visitOperator(n *ast.BinaryNode) {
	switch n.Operator {
	case "<", "<=", ">", ">=", "+", "-", "*", "/":
		u.computed[fieldOf(n.Left)]++
		u.computed[fieldOf(n.Right)]++
	case "??":
		u.tested[fieldOf(n.Left)] = true
	case "==", "!=":
		if isNothing(n.Right) {
			u.tested[fieldOf(n.Left)] = true
		} else if isNothing(n.Left) {
			u.tested[fieldOf(n.Right)] = true
		}
	}
}

// fieldOf returns the name of the field that node reads, anyItem for an item of a list, or else nothing.
func fieldOf(node ast.Node) string {
	switch n := node.(type) {
	case *ast.ChainNode:
		return fieldOf(n.Node)
	case *ast.PointerNode:
		return anyItem
	case *ast.MemberNode:
		if name, ok := n.Property.(*ast.StringNode); ok {
			return name.Value
		}
		return anyItem
	}
	return ""
}

// untested describes the first gap in the value of a field that the conditions do not provide for, if there is one.
func (u *fieldUsage) untested(field string, value any) string {
	if isEmpty(value) {
		// The conditions have passed, so they never came to a null that they only compute with,
		// as in `result.count == 0 || result.average < 1`.
		skipped := value == nil && field != anyItem && u.named[field] > 0 && u.computed[field] == u.named[field]
		if u.tested[field] || skipped {
			return ""
		}
		return fmt.Sprintf("%s has no data, which passes only if a condition tests it with len(), == nil or ??", describeField(field))
	}
	switch value := value.(type) {
	case map[string]any:
		return u.untestedInObject(value)
	case []any:
		for _, item := range value {
			if reason := u.untested(anyItem, item); reason != "" {
				return reason
			}
		}
		return ""
	}
	for _, gap := range gapsIn(value) {
		if gap != NoData && !u.tests[gap] {
			return fmt.Sprintf("%s is not finite, which passes only if a condition tests for it with %s", describeField(field), gap.remedy())
		}
	}
	return ""
}

func (u *fieldUsage) untestedInObject(object map[string]any) string {
	for _, mark := range u.marks {
		if items, _ := object[mark].([]any); (len(items) > 0 || object[mark] == true) && u.named[mark] == 0 {
			return fmt.Sprintf("%s says that data is missing, which passes only if a condition looks at it", describeField(mark))
		}
	}
	all := slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(field string) bool { return slices.Contains(u.marks, field) })
	fields := slices.DeleteFunc(slices.Clone(all), func(field string) bool { return u.named[field] == 0 })
	if len(fields) == 0 {
		fields = all
	}
	// Fields go empty together, as a series' values and their times do. A test of one covers the others.
	covered := slices.ContainsFunc(fields, func(field string) bool { return u.tested[field] && isEmpty(object[field]) })
	for _, field := range fields {
		if covered && isEmpty(object[field]) {
			continue
		}
		if reason := u.untested(field, object[field]); reason != "" {
			return reason
		}
	}
	return ""
}

// isEmpty leaves out the empty text, which inside a document is a label and not a measurement.
func isEmpty(value any) bool {
	_, isText := value.(string)
	return !isText && gapIn(value) == NoData
}

func describeField(field string) string {
	if field == anyItem {
		return "an item"
	}
	return "`" + field + "`"
}
