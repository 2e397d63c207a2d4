package spread

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gemmbatch/gemmbatch/io/volume"
	"github.com/gemmbatch/gemmbatch/jobs"
)

// frozenJob is all that loading a job took from outside its text. With a copy of
// the text it gives the same job anywhere, whatever becomes of the file.
type frozenJob struct {
	File        string            `json:"file"`
	Dir         string            `json:"dir"`
	Vars        map[string]string `json:"vars"`
	Flags       map[string]string `json:"flags"`
	Environment map[string]string `json:"environment"`
	Today       string            `json:"today"`
	Options     jobs.Options      `json:"options"`
}

func freeze(job *jobs.Job, given jobs.Overrides) (f frozenJob, text []byte, err error) {
	if text, err = os.ReadFile(job.File); err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	f = frozenJob{File: job.File, Dir: job.Dir, Vars: given.Vars, Flags: given.Flags, Environment: map[string]string{}, Options: job.Options}
	f.Today = cmp.Or(given.Today, jobs.Today())
	if given.Flags["scratch"] != "" || os.Getenv("GEMMBATCH_SCRATCH") != "" { // it may start at the working folder
		f.Flags = map[string]string{}
		maps.Copy(f.Flags, given.Flags)
		f.Flags["scratch"] = job.Options.Scratch
	}
	names := []string{"HOME"}
	for _, option := range jobs.AllOptions() {
		names = append(names, option.Variable())
	}
	for _, name := range names {
		f.Environment[name] = os.Getenv(name)
	}
	for _, rest := range strings.Split(string(text), "${env:")[1:] {
		name, _, _ := strings.Cut(rest, "}")
		if value, set := os.LookupEnv(name); set {
			f.Environment[name] = value
		}
	}
	return f, text, err
}

// read takes the copy of the job's text as if it lay where the original did.
func (f frozenJob) read(path string) (*jobs.Template, error) {
	volume.Refresh(path)
	template, err := jobs.Read(path)
	if err == nil {
		template.Relocate(f.File, f.Dir)
	}
	return template, err
}

// load gives one of its runs.
func (f frozenJob) load(template *jobs.Template, settings jobs.Settings) (*jobs.Job, error) {
	for name, value := range f.Environment {
		if was, set := os.LookupEnv(name); set {
			defer os.Setenv(name, was)
		} else {
			defer os.Unsetenv(name)
		}
		os.Setenv(name, value)
	}
	return template.Load(jobs.Overrides{Vars: f.Vars, Flags: f.Flags, Today: f.Today}.With(settings))
}

// thaw gives a job that has one run.
func (f frozenJob) thaw(path, meaning string) (*jobs.Job, error) {
	template, err := f.read(path)
	if err != nil {
		return nil, err
	}
	job, err := f.load(template, nil)
	if err != nil {
		return nil, err
	}
	job.Options = f.Options
	if job.Meaning() != meaning {
		return nil, errors.New("the frozen job is not the one that was submitted")
	}
	return job, nil
}
