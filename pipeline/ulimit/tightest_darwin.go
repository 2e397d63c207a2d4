package ulimit

// Tightest is no limit: only Linux tells what the process has reserved.
func Tightest() Limit { return Limit{} }
