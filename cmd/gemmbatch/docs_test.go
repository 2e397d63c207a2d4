package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```")
	// The words of a command end where the shell's own syntax begins.
	shownCommand = regexp.MustCompile(`^(?:\$ )?(?:gemmbatch|\./gemmbatch|go run \./cmd/gemmbatch) ((?:'[^']*'|"[^"]*"|[^'"|;&>#])*?)(?: +\d?>.*| *[|;&#].*)?$`)
	// Such a command or job is only parsed: it needs other hardware or other folders.
	notForHere  = regexp.MustCompile(`\b(submit|cuda|opencl)\b|[\s"'=\[][/~][\w/]|\.\./|\$\{env:|\$[A-Z]`)
	environment = regexp.MustCompile(`\$\{env:(\w+)\}`)
)

const defaultJob = `vars: {day: 2027-01-01}
inputs: {A: a.npy}
steps: {B: A @ A.T}
outputs: {B: out/b.npy}
`

// TestDocs follows each page of the manual, in a folder with a copy of examples.
// A yaml block with outputs is saved as job.yaml and run. In sh and console blocks
// every gemmbatch command must succeed, and eval and info must print what follows.
func TestDocs(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	check(t, err)
	readme, err := filepath.Glob(filepath.Join(repository, "README.md"))
	check(t, err)
	pages = slices.DeleteFunc(pages, func(path string) bool { return filepath.Base(path) == "recipes.md" }) // package examples runs those
	for _, path := range append(pages, readme...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			check(t, err)
			t.Chdir(t.TempDir())
			check(t, os.CopyFS("examples", os.DirFS(filepath.Join(repository, "examples"))))
			for _, variable := range environment.FindAllStringSubmatch(string(text), -1) {
				t.Setenv(variable[1], "value")
			}
			r := reader{T: t, job: defaultJob}
			for _, block := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
				r.follow(block[1], block[2])
			}
		})
	}
}

// reader does what a page shows.
type reader struct {
	*testing.T
	job string // the last one shown
}

func (r *reader) follow(language, text string) {
	switch language {
	case "yaml":
		if strings.Contains("\n"+text, "\noutputs:") {
			r.job = text
			writeFile(r.T, "job.yaml", text)
			r.command("run job.yaml", "")
		}
	case "sh":
		for line := range strings.SplitSeq(strings.ReplaceAll(text, "\\\n", " "), "\n") {
			if match := shownCommand.FindStringSubmatch(line); match != nil {
				r.command(match[1], "")
			}
		}
	case "console":
		for exchange := range strings.SplitSeq("\n"+strings.ReplaceAll(text, "\\\n", " "), "\n$ ") {
			line, output, _ := strings.Cut(exchange, "\n")
			if match := shownCommand.FindStringSubmatch(line); match != nil {
				r.command(match[1], output)
			}
		}
	}
}

func (r *reader) command(line, output string) {
	words := strings.Split(succeed(r.T, "", "sh", "-c", `printf '%s\0' `+line), "\x00")
	words = words[:len(words)-1]
	runnable := !notForHere.MatchString(line)
	rehearsal := program()
	for _, command := range rehearsal.Commands {
		command.Action = func(c *cli.Context) (err error) {
			if runnable {
				runnable, err = r.provide(c)
			}
			return err
		}
	}
	if err := rehearsal.Run(words, io.Discard, io.Discard); err != nil {
		r.Fatalf("gemmbatch %s: %v", line, err)
	}
	if !runnable {
		r.Logf("only parsed: gemmbatch %s", line)
		return
	}
	got := succeed(r.T, "", "gemmbatch", words...)
	if output = strings.TrimSpace(output); output != "" && slices.Contains([]string{"eval", "info"}, words[0]) && strings.TrimSpace(got) != output {
		r.Errorf("gemmbatch %s prints\n%s\nbut the page shows\n%s", line, got, output)
	}
}

func TestCommandsPageNamesEveryFlag(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(repository, "docs", "commands.md"))
	check(t, err)
	for _, command := range []*cli.Command{runCommand(), evalCommand(), planCommand(), infoCommand(), devicesCommand()} {
		for _, flag := range command.VisibleFlags() {
			if name := "--" + flag.Names()[0]; !regexp.MustCompile(name + "[ `]").Match(page) {
				t.Errorf("%s %s is not described", command.Name, name)
			}
		}
	}
}
