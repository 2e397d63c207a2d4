package pipeline

// stint is where a column of a tile's pieces crosses a layer of their rows.
type stint struct {
	column, layer int
	// number counts the earlier stints of its column.
	number int
	// follows is when the one before it in its layer ends, and is zero if there is none.
	follows milestone
}

// milestone is passed once a column has had that many stints.
type milestone struct{ column, stints int }

// rota lists a tile's stints in the order to start them. Columns go abreast, each from another
// layer, so that a stint comes well after the two that it has to wait for.
func rota(columns, layers int) []stint {
	stints, last := make([]stint, 0, columns*layers), make([]milestone, layers)
	for first := 0; first < columns; first += layers {
		abreast := min(layers, columns-first)
		for number := range layers {
			for i := range abreast {
				column, layer := first+i, (i*layers/abreast+number)%layers
				stints, last[layer] = append(stints, stint{column, layer, number, last[layer]}), milestone{column, number + 1}
			}
		}
	}
	return stints
}
