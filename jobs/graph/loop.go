package graph

// Loop is recurrences that advance together. Its body is whatever depends on their State nodes.
// What comes after it uses their Last nodes instead.
type Loop struct {
	// Name lists the recurrences.
	Name string
	// Rounds is at least 1.
	Rounds int
}

// Close makes the Last node for each of the loop's State nodes, given the value that each takes next.
func (l *Loop) Close(states, nexts []*Node) (lasts []*Node) {
	end := &Node{Kind: End, Loop: l, Rows: 1, Cols: 1, DType: states[0].DType}
	for i, state := range states {
		end.Args = append(end.Args, state, nexts[i])
		lasts = append(lasts, &Node{Kind: Last, Args: []*Node{state, end}, Rows: state.Rows, Cols: state.Cols, DType: state.DType, Name: state.Name, Step: state.Step})
	}
	return lasts
}
