package main

import (
	"errors"
	"os"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

const (
	exitFailed  = 1
	exitRefused = 2
	exitBusy    = 75  // EX_TEMPFAIL
	exitSignal  = 128 // plus the signal's number, as shells report it
)

func exit(err error) {
	printError(err)
	os.Exit(exitCode(err))
}

func exitCode(err error) int {
	var stop signalError
	switch {
	case errors.As(err, &stop):
		return exitSignal + int(stop.signal)
	case errors.Is(err, state.ErrBusy):
		return exitBusy
	case errors.Is(err, jobs.ErrCheck):
		return exitFailed
	case errors.Is(err, cmdline.ErrUsage), errors.As(err, new(*jobs.Error)):
		return exitRefused
	default:
		return exitFailed
	}
}

// refused marks a fault in what the user gave, found before any work.
func refused(err error) error { return &jobs.Error{Err: err} }
