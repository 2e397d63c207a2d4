package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// atTerminal returns what gemmbatch shows on an 80-column terminal. It interrupts
// the program once that matches until, if given.
func atTerminal(t *testing.T, dir string, until *regexp.Regexp, words ...string) string {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	defer screen.Close()
	check(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	check(t, unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	check(t, err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	command := exec.CommandContext(t.Context(), "gemmbatch", words...)
	command.Dir, command.Stdout, command.Stderr = dir, terminal, terminal
	check(t, command.Start())
	terminal.Close()
	defer command.Wait() //nolint:errcheck // the callers judge what was shown
	defer time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() }).Stop()
	var shown []byte
	for piece := make([]byte, 4096); ; {
		n, err := screen.Read(piece)
		if err != nil { // the program has closed the terminal
			return strings.ReplaceAll(string(shown), "\r\n", "\n")
		}
		if shown = append(shown, piece[:n]...); until != nil && until.Match(shown) {
			check(t, command.Process.Signal(syscall.SIGINT))
			until = nil
		}
	}
}

func wantShown(t *testing.T, shown, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(shown) {
		t.Errorf("the terminal shows %q, want %s", shown, pattern)
	}
}

func TestSummaryOnATerminal(t *testing.T) {
	dir := t.TempDir()
	words := []string{"eval", "randn(3, 4) @ randn(4, 5)", "-o", "x.npy"}
	wantShown(t, atTerminal(t, dir, nil, words...), `eval: done in .* on cpu\n.*peak memory .*\n  x.npy: float32 3×5, .*\n$`)
	wantShown(t, atTerminal(t, dir, nil, words...), `^eval: up to date`)
	wantShown(t, atTerminal(t, dir, nil, append(words, "--force", "--quiet")...), `^$`)
}

func TestProgressBarIsDrawnAndErased(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	bar := regexp.MustCompile(`\r +\d+% \[[=>. ]+\] .*FLOP/s.* left`)
	shown := atTerminal(t, t.TempDir(), bar, "eval", endless, "--memory", "64MiB")
	wantShown(t, shown, bar.String()+`(?s:.*)\r +\rgemmbatch: stopped by SIGINT`)
	for line := range strings.SplitSeq(shown, "\r") {
		if len(line) > 80 {
			t.Errorf("a line outgrows the terminal: %q", line)
		}
	}
}

func TestColour(t *testing.T) {
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	wantShown(t, atTerminal(t, "", nil, "rnu"), `^\x1b\[1;31mgemmbatch:\x1b\[0m there is no command`)
	t.Setenv("NO_COLOR", "1")
	wantShown(t, atTerminal(t, "", nil, "rnu"), `^gemmbatch: [^\x1b]*$`)
}

func TestManyRunsHaveOneBarAndOneSummary(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "job.yaml"), "steps:\n  X: randn(${n}, 1024)\n  Y: X.T @ X\nchecks: ${n} > 1\noutputs:\n  Y: ${n}.npy\n")
	wantShown(t, atTerminal(t, dir, nil, "run", "job.yaml", "--each", "n=2..3"), `job.yaml: 2 runs: 2 done in .*\n$`)
	bar := regexp.MustCompile(`\r +7\d% \[[=>. ]+\] +4/4, .*FLOP/s`)
	shown := atTerminal(t, dir, bar, "run", "job.yaml", "-k", "--each", "n=1..3", "--each", "n=1000000000")
	wantShown(t, shown, `gemmbatch: n=1: job.yaml:4:9: the check failed(?s:.*)`+bar.String()+`(?s:.*)\r +\rjob.yaml: 4 runs: 2 up to date, 2 failed in .*\ngemmbatch: n=1000000000: job.yaml: stopped by SIGINT`)
}
