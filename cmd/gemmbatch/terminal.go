package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"
)

func onTerminal() bool { return term.IsTerminal(int(os.Stderr.Fd())) }

// attended reports whether somebody is watching who wants to see progress.
func attended(c *cli.Context) bool { return !c.Bool("quiet") && onTerminal() }

// printError keeps the cause on one line for logs, and wraps it for a terminal.
func printError(err error) {
	const label = "gemmbatch:"
	text := label + " " + err.Error()
	if width, _, _ := term.GetSize(int(os.Stderr.Fd())); width > 0 {
		cause, details, _ := strings.Cut(text, "\n")
		text = strings.TrimSuffix(wrap("", cause, 2, width)+"\n"+details, "\n")
	}
	if os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && onTerminal() {
		text = "\x1b[1;31m" + label + "\x1b[0m" + text[len(label):]
	}
	fmt.Fprintln(stderr, text)
}

// printJSON writes a value on one line.
func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func sizeText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// rateText writes an amount per second with an SI prefix: "340 GFLOP/s".
func rateText(amount int64, seconds float64, unit string) string {
	value, prefix := humanize.ComputeSI(float64(int64(float64(amount) / seconds)))
	digits := 0
	if value < 10 {
		digits = 1
	}
	return fmt.Sprintf("%.*f %s%s/s", digits, value, prefix, unit)
}

func durationText(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(time.Second / 10).String()
	default:
		return d.Round(time.Second).String()
	}
}

// shapeText describes an array with NumPy's dimensions.
func shapeText(shape []int) string {
	switch len(shape) {
	case 0:
		return "scalar"
	case 1:
		return fmt.Sprintf("vector of %d", shape[0])
	default:
		return fmt.Sprintf("%d×%d", shape[0], shape[1])
	}
}

// pathText shortens a path that lies in the working folder.
func pathText(path string) string {
	if here, err := os.Getwd(); err == nil {
		path = strings.TrimPrefix(path, here+string(filepath.Separator))
	}
	return printable(path)
}

// printable quotes a name that would otherwise hide or move the cursor.
func printable(name string) string {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
