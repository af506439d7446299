package compatibility

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
	"testing"
)

// Most collectors exist only in an operator that has a cluster, so the metrics are read from where the code defines them.
func TestMetrics(t *testing.T) {
	f := newFlow(t)
	var found []string
	f.eachNode(func(_ string, node ast.Node, ancestors []ast.Node) {
		call, ok := node.(*ast.CallExpr)
		if !ok {
			return
		}
		m, ok := f.metricDefinedBy(call)
		if !ok {
			return
		}
		if _, constant := f.constantText(m.name); constant {
			found = append(found, m.lines(f)...)
			return
		}
		// The call is in a helper, and each call of that helper defines a metric with labels of its own.
		for _, caller := range f.callsOfInnermost(ancestors) {
			narrowed := f
			narrowed.only = caller
			found = append(found, m.lines(narrowed)...)
		}
	})
	checkList(t, "metrics", found)
}

type metric struct {
	name   ast.Expr
	labels []ast.Expr
}

// lines gives each label a line of its own, so that one more label is an addition.
func (m metric) lines(f flow) (lines []string) {
	for _, name := range f.valuesOf(m.name) {
		lines = append(lines, name)
		for _, labels := range m.labels {
			for _, label := range f.valuesOf(labels) {
				lines = append(lines, name+"{"+label+"}")
			}
		}
	}
	return lines
}

// metricDefinedBy knows the constructors of package scrape, NewDesc, and the constructors that take options such as GaugeOpts.
func (f flow) metricDefinedBy(call *ast.CallExpr) (m metric, ok bool) {
	callee, ok := f.objectOf(call.Fun).(*types.Func)
	if ok && strings.Contains(callee.FullName(), "internal/scrape.New") {
		return metric{name: call.Args[0], labels: call.Args[2:]}, true
	}
	if !ok || !strings.Contains(callee.FullName(), "prometheus/client_golang/prometheus") || len(call.Args) == 0 {
		return m, false
	}
	if callee.Name() == "NewDesc" {
		return metric{name: call.Args[0], labels: call.Args[2:4]}, true
	}
	if !strings.HasPrefix(callee.Name(), "New") || !strings.HasSuffix(f.info.TypeOf(call.Args[0]).String(), "Opts") {
		return m, false
	}
	if callee.Name() == "NewProcessCollector" { // The library names its metrics.
		return m, false
	}
	options := pairsOf(call.Args[0])
	for key, value := range options {
		switch types.ExprString(key) {
		case "Name":
			m.name = value
		case "ConstLabels":
			for label := range pairsOf(value) {
				m.labels = append(m.labels, label)
			}
		case "Namespace", "Subsystem":
			f.t.Errorf("%s: write the metric's whole name in Name", f.positions.Position(key.Pos()))
		}
	}
	if m.name == nil {
		f.t.Errorf("%s: write the metric's options in the call", f.positions.Position(call.Pos()))
	}
	if strings.HasSuffix(callee.Name(), "Vec") {
		m.labels = append(m.labels, call.Args[1])
	}
	return m, m.name != nil
}

// pairsOf returns the keys and values of a struct or map literal.
func pairsOf(e ast.Expr) map[ast.Expr]ast.Expr {
	pairs := map[ast.Expr]ast.Expr{}
	if literal, ok := e.(*ast.CompositeLit); ok {
		for _, element := range literal.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				pairs[pair.Key] = pair.Value
			}
		}
	}
	return pairs
}

// callsOfInnermost returns the calls of the function that a node stands in.
func (f flow) callsOfInnermost(ancestors []ast.Node) (calls []*ast.CallExpr) {
	var params *types.Tuple
	for _, node := range ancestors {
		switch node := node.(type) {
		case *ast.FuncDecl:
			params = f.paramsOf(node.Name)
		case *ast.FuncLit:
			params = f.paramsOf(node)
		}
	}
	if params.Len() == 0 {
		return []*ast.CallExpr{nil} // Nothing depends on the caller.
	}
	for _, in := range f.inputs[params.At(0)] {
		calls = append(calls, in.call)
	}
	return slices.Compact(calls)
}
