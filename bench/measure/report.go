package measure

import "fmt"

// Report prints figures as they come, and remembers those that miss their goal.
type Report struct{ misses int }

// Title starts a section.
func (*Report) Title(title string) { fmt.Printf("\n%s\n", title) }

// Figure prints a figure that has no goal.
func (*Report) Figure(name string, value float64, unit string) {
	fmt.Printf("  %-50s %8.5g %s\n", name, value, unit)
}

// AtMost prints a figure beside its goal.
func (r *Report) AtMost(name string, value, goal float64, unit string) {
	fmt.Printf("  %-50s %8.5g %-4s %s\n", name, value, unit, r.judge(value, goal))
}

// Column is one contender's figures, or one cluster's.
type Column[T any] struct {
	Name    string
	Figures T
}

// Row picks a figure. A Goal other than zero is the most that the first column's may be, as a multiple of the second's.
type Row[T any] struct {
	Name, Unit string
	Of         func(T) float64
	Goal       float64
}

// Compare prints one column, or two with their ratio.
func Compare[T any](r *Report, columns []Column[T], rows ...Row[T]) {
	fmt.Printf("  %-50s", "")
	for _, column := range columns {
		fmt.Printf(" %13s", column.Name)
	}
	fmt.Println()
	for _, row := range rows {
		fmt.Printf("  %-50s", row.Name)
		for _, column := range columns {
			fmt.Printf(" %8.5g %-4s", row.Of(column.Figures), row.Unit)
		}
		if len(columns) == 2 && row.Of(columns[1].Figures) > 0 {
			ratio := row.Of(columns[0].Figures) / row.Of(columns[1].Figures)
			if fmt.Printf(" ratio %.3f", ratio); row.Goal > 0 {
				fmt.Print(", ", r.judge(ratio, row.Goal))
			}
		}
		fmt.Println()
	}
}

func (r *Report) judge(value, goal float64) string {
	if value > goal {
		r.misses++
		return fmt.Sprintf("goal: at most %.5g, MISSED", goal)
	}
	return fmt.Sprintf("goal: at most %.5g, met", goal)
}

// Err says how many goals were missed, if any were.
func (r *Report) Err() error {
	if r.misses > 0 {
		return fmt.Errorf("goals missed: %d", r.misses)
	}
	return nil
}
