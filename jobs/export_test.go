package jobs

import "fmt"

// Keys has the keys of each mapping, by its name in schema.json.
var Keys = map[string][]string{"": jobKeys, "input": inputKeys, "output": outputKeys, "options": optionKeys(), "recurrence": recurrenceKeys}

// Choices has the words that a key of a mapping may have, as fmt prints a list.
var Choices = map[[2]string]string{
	{"input", "dtype"}:   fmt.Sprintf("%v", inputTypes),
	{"output", "dtype"}:  fmt.Sprintf("%v", outputTypes),
	{"output", "order"}:  fmt.Sprintf("%v", orders),
	{"output", "layout"}: fmt.Sprintf("%v", layouts),
}
