package compatibility

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"testing"
)

// flow works out which strings an expression can hold, by following constants through assignments, struct
// fields, arguments and concatenation. It ignores conditions and the order of statements. A slice counts as its elements.
// What it cannot follow fails the test, so that no name is left out in silence.
type flow struct {
	*source
	t *testing.T
	// inputs are the expressions that each variable, field or parameter is ever given.
	inputs map[*types.Var][]input
	// placeholders are written for whatever is not constant and has one of these types.
	placeholders map[types.Type]string
	// only, if set, is the one call of its function that counts.
	only *ast.CallExpr
}

// input is a value for a variable. For a parameter, call is where it is passed.
type input struct {
	value ast.Expr
	call  *ast.CallExpr
}

func newFlow(t *testing.T) flow {
	f := flow{source: productSource(t), t: t, inputs: map[*types.Var][]input{}}
	f.eachNode(func(_ string, node ast.Node, _ []ast.Node) {
		switch node := node.(type) {
		case *ast.AssignStmt:
			for i, target := range node.Lhs {
				f.add(f.objectOf(target), input{value: node.Rhs[min(i, len(node.Rhs)-1)]})
			}
		case *ast.ValueSpec:
			for i, value := range node.Values {
				f.add(f.objectOf(node.Names[i]), input{value: value})
			}
		case *ast.RangeStmt:
			f.add(f.objectOf(node.Value), input{value: node.X})
		case *ast.CompositeLit:
			f.addFields(node)
		case *ast.CallExpr:
			params := f.paramsOf(node.Fun)
			for i := 0; i < len(node.Args) && params.Len() > 0; i++ {
				f.add(params.At(min(i, params.Len()-1)), input{value: node.Args[i], call: node})
			}
		}
	})
	return f
}

func (f flow) add(target types.Object, in input) {
	if variable, ok := target.(*types.Var); ok {
		f.inputs[variable.Origin()] = append(f.inputs[variable.Origin()], in)
	}
}

func (f flow) addFields(literal *ast.CompositeLit) {
	for i, element := range literal.Elts {
		if pair, keyed := element.(*ast.KeyValueExpr); keyed {
			if field, ok := f.objectOf(pair.Key).(*types.Var); ok && field.IsField() {
				f.add(field, input{value: pair.Value})
			}
		} else if fields, ok := f.info.TypeOf(literal).Underlying().(*types.Struct); ok {
			f.add(fields.Field(i), input{value: element})
		}
	}
}

// paramsOf returns a function's parameters, or nil if the expression is no function.
func (f flow) paramsOf(function ast.Expr) *types.Tuple {
	if signature, ok := f.info.TypeOf(function).(*types.Signature); ok {
		return signature.Params()
	}
	return nil
}

// valuesOf returns the strings that an expression can hold.
func (f flow) valuesOf(e ast.Expr) []string { return sortedSet(f.follow(e, map[*types.Var]bool{})) }

// valuesIn returns the strings that a variable or field can hold.
func (f flow) valuesIn(v *types.Var) []string {
	return sortedSet(f.followInputs(v, map[*types.Var]bool{}))
}

// follow does not enter a variable in seen a second time, since values may be copied in a circle.
func (f flow) follow(e ast.Expr, seen map[*types.Var]bool) (values []string) {
	if text, ok := f.constantText(e); ok {
		return []string{text}
	}
	if sum, ok := ast.Unparen(e).(*ast.BinaryExpr); ok && sum.Op == token.ADD {
		return f.followBoth(sum.X, sum.Y, seen)
	}
	if placeholder, ok := f.placeholders[f.info.TypeOf(e)]; ok {
		return []string{placeholder}
	}
	if variable, ok := f.objectOf(e).(*types.Var); ok {
		return f.followInputs(variable.Origin(), seen)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.CompositeLit:
		return f.followAll(e.Elts, seen)
	case *ast.CallExpr:
		conversion := f.info.Types[e.Fun].IsType()
		if name := f.calleeName(e); conversion || name == "cmp.Or" || name == "append" {
			return f.followAll(e.Args, seen)
		}
	}
	if !f.info.Types[e].IsNil() {
		f.t.Errorf("%s: cannot tell which names %s stands for; make them from constants, or teach flow.follow this form",
			f.positions.Position(e.Pos()), types.ExprString(e))
	}
	return nil
}

func (f flow) followAll(all []ast.Expr, seen map[*types.Var]bool) (values []string) {
	for _, e := range all {
		values = append(values, f.follow(e, seen)...)
	}
	return values
}

func (f flow) followBoth(left, right ast.Expr, seen map[*types.Var]bool) (values []string) {
	ends := f.follow(right, maps.Clone(seen))
	for _, start := range f.follow(left, maps.Clone(seen)) {
		for _, end := range ends {
			values = append(values, start+end)
		}
	}
	return values
}

func (f flow) followInputs(v *types.Var, seen map[*types.Var]bool) (values []string) {
	if seen[v] {
		return nil
	}
	seen[v] = true
	for _, in := range f.inputs[v] {
		otherCall := f.only != nil && in.call != nil && in.call != f.only && f.objectOf(in.call.Fun) == f.objectOf(f.only.Fun)
		if !otherCall {
			values = append(values, f.follow(in.value, seen)...)
		}
	}
	return values
}
