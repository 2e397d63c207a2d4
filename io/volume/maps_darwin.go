package volume

// FlushMaps has nothing to do on macOS, which moves a file's times when a map is flushed.
func FlushMaps([]string, Traits) (flushed bool) { return false }
