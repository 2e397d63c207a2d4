package matio

// MemoryError says that an input cannot be opened in the memory that was allowed.
type MemoryError struct {
	What      string // takes the memory: "its 600000 columns"
	Allowance int64  // the least Selection.Memory that would do
}

func (e *MemoryError) Error() string { return "there is too little memory for " + e.What }

// Allows reports whether opening may take that many bytes in all.
func (s Selection) Allows(bytes int64) bool { return s.Memory == 0 || bytes <= s.Memory }

// Afford returns a *MemoryError unless Allows. A format calls it before it takes
// memory that grows with a file's metadata.
func (s Selection) Afford(what string, bytes int64) error {
	if !s.Allows(bytes) {
		return &MemoryError{What: what, Allowance: bytes}
	}
	return nil
}
