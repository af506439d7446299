package compatibility

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"
	"testing"
)

// Each name comes with its type, and a constant with its value. A field has its JSON name, which is what clusters store.
func TestExportedGoNames(t *testing.T) {
	var found []string
	for path, p := range productSource(t).packages {
		if strings.Contains(path, "/internal/") || p.Name() == "main" {
			continue
		}
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				for _, line := range declarations(object) {
					found = append(found, strings.TrimPrefix(path, module)+" "+line)
				}
			}
		}
	}
	checkList(t, "go-names", found)
}

func declarations(object types.Object) (lines []string) {
	name, home := object.Name(), object.Pkg()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(object.Type(), home), object.Val().ExactString())}
	case *types.Var:
		return []string{name + " var " + spell(object.Type(), home)}
	case *types.Func:
		return []string{name + " " + spell(object.Type(), home)}
	}
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		lines = append(lines, name+" type struct")
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				line := name + "." + field.Name() + " " + spell(field.Type(), home)
				if stored, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ","); stored != "" {
					line += " json:" + stored
				}
				lines = append(lines, line)
			}
		}
	} else {
		lines = append(lines, name+" type "+spell(object.Type().Underlying(), home))
	}
	if named, ok := types.Unalias(object.Type()).(*types.Named); ok {
		for method := range named.Methods() {
			if method.Exported() {
				lines = append(lines, name+"."+method.Name()+" "+spell(method.Type(), home))
			}
		}
	}
	return lines
}

// spell writes a type as its package would, without the names of parameters, on which no caller depends.
func spell(t types.Type, home *types.Package) string {
	if signature, ok := t.(*types.Signature); ok {
		t = types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	}
	return types.TypeString(t, types.RelativeTo(home))
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var all []*types.Var
	for v := range tuple.Variables() {
		all = append(all, types.NewParam(v.Pos(), v.Pkg(), "", v.Type()))
	}
	return types.NewTuple(all...)
}
