package compatibility

import (
	"cmp"
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/internal/cli"
)

// The fields of each command's JSON and YAML come from the types that its code hands to the functions that print them.
func TestCommandOutput(t *testing.T) {
	s := productSource(t)
	printers := []types.Object{s.lookup(t, "internal/cli", "writeJSON"), s.lookup(t, "internal/cli", "emit"), s.lookup(t, "internal/cli", "present")}
	bodies := map[types.Object]*ast.FuncDecl{}
	constructors := map[string]types.Object{} // By the command's name without hyphens: newHandBack is "handback".
	s.eachNode(func(path string, node ast.Node, _ []ast.Node) {
		if function, ok := node.(*ast.FuncDecl); ok && path == module+"internal/cli" {
			bodies[s.info.Defs[function.Name]] = function
			if name, ok := strings.CutPrefix(function.Name.Name, "new"); ok {
				constructors[strings.ToLower(name)] = s.info.Defs[function.Name]
			}
		}
	})
	var found []string
	for _, cmd := range cli.NewRoot("evenkeel").Commands() {
		constructor := constructors[strings.ReplaceAll(cmd.Name(), "-", "")]
		if constructor == nil {
			t.Fatalf("the command %s is not made by a function that is named after it, as status is by newStatus", cmd.Name())
		}
		printed := s.printedTypes(constructor, bodies, printers)
		if cmd.Flags().Lookup("output") != nil && len(printed) == 0 {
			t.Errorf("the command %s has --output, and prints with no function that this test knows", cmd.Name())
		}
		for _, value := range printed {
			found = append(found, jsonFields(cmd.Name()+" ", value, nil)...)
		}
	}
	checkList(t, "output", found)
}

// printedTypes returns the type argument of each printer that can be reached from a function.
func (s *source) printedTypes(start types.Object, bodies map[types.Object]*ast.FuncDecl, printers []types.Object) (printed []types.Type) {
	reached := []types.Object{start}
	for i := 0; i < len(reached); i++ {
		for node := range ast.Preorder(bodies[reached[i]]) {
			name, _ := node.(*ast.Ident)
			switch used := s.info.Uses[name]; {
			case slices.Contains(printers, used):
				printed = append(printed, s.info.Instances[name].TypeArgs.At(0))
			case bodies[used] != nil && !slices.Contains(reached, used):
				reached = append(reached, used)
			}
		}
	}
	return printed
}

// jsonFields lists what encoding/json makes of a type, such as ".items[].name string". within are the types around it.
func jsonFields(path string, t types.Type, within []types.Type) (fields []string) {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if hasMethod(t, "MarshalJSON") || hasMethod(t, "MarshalText") || slices.Contains(within, t) {
		return []string{path + " " + types.TypeString(t, (*types.Package).Name)}
	}
	within = append(slices.Clip(within), t)
	switch t := t.Underlying().(type) {
	case *types.Slice:
		return jsonFields(path+"[]", t.Elem(), within)
	case *types.Map:
		return jsonFields(path+".*", t.Elem(), within)
	case *types.Struct:
		for i := range t.NumFields() {
			field := t.Field(i)
			switch name, _, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ","); {
			case field.Embedded() && name == "":
				fields = append(fields, jsonFields(path, field.Type(), within)...)
			case field.Exported() && name != "-":
				fields = append(fields, jsonFields(path+"."+cmp.Or(name, field.Name()), field.Type(), within)...)
			}
		}
		return fields
	case *types.Basic:
		if t.Info()&types.IsNumeric != 0 {
			return []string{path + " number"}
		}
		return []string{path + " " + t.Name()}
	}
	return []string{path + " any"}
}

func hasMethod(t types.Type, name string) bool {
	return types.NewMethodSet(types.NewPointer(t)).Lookup(nil, name) != nil
}
