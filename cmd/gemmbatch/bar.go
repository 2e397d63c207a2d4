package main

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

const (
	redrawEvery = 200 * time.Millisecond
	barSteps    = 1000
)

// screen has the bar that is on the terminal's last line, if any is.
var screen struct {
	sync.Mutex
	bar *progressbar.ProgressBar
}

// stderr takes messages that may come while a bar is shown.
var stderr = aboveBar{os.Stderr}

// aboveBar erases the bar before it writes. The bar comes back when it is next drawn.
type aboveBar struct{ io.Writer }

func (w aboveBar) Write(p []byte) (int, error) {
	screen.Lock()
	defer screen.Unlock()
	eraseBar()
	return w.Writer.Write(p)
}

func eraseBar() {
	if screen.bar != nil {
		_ = screen.bar.Clear() // a job outlives its terminal
		screen.bar = nil
	}
}

// showBar draws a bar until stop erases it. A short command never shows one.
func showBar(width int, read func() (fraction float64, text string)) (stop func()) {
	bar := progressbar.NewOptions(barSteps,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(width), progressbar.OptionSetTheme(progressbar.ThemeASCII),
		progressbar.OptionSetPredictTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(redrawEvery):
			}
			fraction, text := read()
			screen.Lock()
			// A full bar would count as finished, and then stay on the screen.
			_ = bar.Set(min(int(fraction*barSteps), barSteps-1))
			bar.Describe(text)
			screen.bar = bar
			screen.Unlock()
		}
	})
	return func() {
		close(done)
		drawing.Wait()
		screen.Lock()
		defer screen.Unlock()
		eraseBar()
	}
}
