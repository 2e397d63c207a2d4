//go:build !linux

package pages

func advisePages(_, _ []byte) {}

func Populate([]byte) {}
