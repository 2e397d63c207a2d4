package runner_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/growth"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

var histories = flag.Int("histories", 15, "how many random histories of shards to go through")

// These are of X, which has five columns and grows, of Y, which grows with it, and of Q, which may grow by itself.
var (
	continuing = []string{
		"sum(X, axis=0)", "sum(X)", "mean(X, axis=0)", "mean(X.T, axis=1)", "norm(X, axis=0)", "max(X, axis=0)", "nanmin(X, axis=0)", "nansum(X, axis=0)",
		"nanmean(X, axis=0)", "std(X, axis=0, ddof=1)", "var(X[:, 1])", "nanstd(X, axis=0)", "argmax(X, axis=0)", "argmin(X @ Q.T, axis=0)", "any(X > 4, axis=0)",
		"X.T @ X", "X.T @ Y", "X[1:].T @ X[:-1]", "X.T / rows(X) @ X", "X.T * rows(Q) @ X", "(X @ Q.T).T @ tanh(X)", "onehot(argmax(X, axis=1), 5).T @ X",
		"Z.T @ Z", "2 * Z.T @ (Y - mean(Y, axis=0))", "Z.T @ Y", "S.T @ S / rows(X)", "(X - mean(X, axis=0)).T @ (X - mean(X, axis=0))", "Z[:2] @ Z.T @ Z",
		"lstsq(X, Y)", "lstsq(Z, Y[:, 0] - mean(Y[:, 0]))", "lstsq(S, Y)", "svd(X)[1]", "svd(Z)[1]", "eigh(Z.T @ Z)[0]",
		"topk(Q @ X.T, 3)", "argtopk(Q @ X.T, 7)", "argtopk(cdist(Q, X), 2, largest=False)", "X[argtopk(Q @ X.T, 3)[:, 1]]", "argtopk(X[:2] @ X.T, 4)[:, 1:]",
		"sum(X * rand(rows(X), 1), axis=0)", "sum(X * arange(rows(X))[:, None], axis=0)", "sum(vstack([Q, X]), axis=0)", "Z @ (Z.T @ Z)",
		"{start: 'ones(5, 1)', next: X.T @ Y / rows(X) @ Y.T @ X / rows(X) @ oN / 100, repeat: 2}",
	}
	// The old rows of these do not stay what they were.
	misleading = []string{
		"sum(X / rows(X), axis=0)", "sum(X[-7:], axis=0)", "sum(X[rows(X) - 7:] * X[:7], axis=0)", "sum(X * X[-1], axis=0)", "sum(X[::-1] * Y[:, :1], axis=0)",
		"sum(abs(Z), axis=0)", "sum(X > mean(X), axis=0)", "(X - max(X, axis=0)).T @ X", "sum(X * arange(rows(X), 0, -1)[:, None], axis=0)",
		"sum(vstack([X, Q]) * arange(rows(X) + rows(Q))[:, None], axis=0)", "sum(X * rand(rows(X), 1, seed=rows(X)), axis=0)", "topk(X[-2:] @ X.T, 3)",
		"std(X, axis=0, ddof=rows(X) - 3)", "sum(X @ (X.T @ X), axis=0)", "sum(tril(X @ ones(5, 9), rows(X) - 40), axis=0)", "sum(X[:, :1] * (Q @ X.T).T, axis=0)",
		"{start: 'ones(5, 1)', next: X.T @ tanh(X @ oN) / rows(X), repeat: 2}",
	}
)

// history is a rig whose job and shards change at random.
type history struct {
	*rig
	*rand.Rand
	steps    []string
	specials []float64
	shards   []int // their numbers, in order
	log      []string
}

func (h *history) shard(name string, rows, cols int) {
	v := matrix.New(matrix.Float64, rows, cols, matrix.RowMajor)
	offset, values := 3*h.NormFloat64(), matrix.Elements[float64](v.Data)
	for i := range values {
		if values[i] = offset + h.NormFloat64(); h.specials != nil && name[0] == 'x' && h.IntN(80) == 0 {
			values[i] = h.specials[h.IntN(len(h.specials))]
		}
	}
	h.save(name, v)
}

func (h *history) writeShard(number, rows int) {
	h.shard(fmt.Sprintf("x-%d.npy", number), rows, 5)
	h.shard(fmt.Sprintf("y-%d.npy", number), rows, 2)
}

func (h *history) writeJob() {
	h.steps = nil
	for all := slices.Concat(continuing, misleading); len(h.steps) < 1+h.IntN(6); {
		// Solvers refuse NaN, and products of Inf depend on their order.
		if step := all[h.IntN(len(all))]; h.specials == nil || !strings.ContainsAny(step, "[{") && !strings.Contains(step, "lstsq") && strings.Count(step, "@") < 2 {
			h.steps = append(h.steps, step)
		}
	}
	h.writeSteps()
}

func (h *history) writeSteps() {
	var steps, outputs strings.Builder
	for i, step := range h.steps {
		name := fmt.Sprint("o", i)
		fmt.Fprintf(&steps, "  %s: %s\n", name, strings.ReplaceAll(step, "oN", name))
		fmt.Fprintf(&outputs, "  %s: {path: '${out}/%[1]s${day}.npy', dtype: float64}\n", name)
	}
	h.write("job.yaml", "vars: {out: out, day: ''}\ninputs: {X: x-*.npy, Y: y-*.npy, Q: q-*.npy}\nsteps:\n  Z: X - mean(X, axis=0)\n  S: Z / std(X, axis=0)\n"+steps.String()+"outputs:\n"+outputs.String())
}

func (h *history) edit(old, with string) {
	text, err := os.ReadFile(h.path("job.yaml"))
	h.must(err)
	h.write("job.yaml", strings.Replace(string(text), old, with, 1))
}

func (h *history) load(path string) matrix.View {
	source, err := shards.Open([]string{h.path(path)}, matio.Selection{}, h.Formats)
	h.must(err)
	defer source.Close()
	reader, v := source.NewReader(), matrix.New(matrix.Float64, source.Header().Rows, source.Header().Cols, matrix.RowMajor)
	defer reader.Close()
	h.must(reader.Read(v, 0, 0))
	return v
}

func (h *history) partials() []string {
	return slices.DeleteFunc(h.books(), func(path string) bool { return filepath.Ext(path) != ".partials" })
}

// damage changes a byte of a file, or cuts it short there.
func (h *history) damage(path string) {
	data, err := os.ReadFile(path)
	h.must(err)
	if at := h.IntN(len(data)); h.IntN(2) == 0 {
		data[at] ^= 1 << h.IntN(8)
	} else {
		data = data[:at]
	}
	h.must(os.WriteFile(path, data, 0o600))
}

// happen makes one change, and names it.
func (h *history) happen() string {
	at := h.IntN(len(h.shards))
	x, y := fmt.Sprintf("x-%d.npy", h.shards[at]), fmt.Sprintf("y-%d.npy", h.shards[at])
	switch next := slices.Max(h.shards) + 2; h.IntN(24) {
	case 0:
		before, err := os.Stat(h.path(x))
		h.must(err)
		h.writeShard(h.shards[at], h.load(x).Rows)
		h.must(os.Chtimes(h.path(x), time.Time{}, before.ModTime()))
		return "rewrite"
	case 1:
		h.must(os.Chtimes(h.path(x), time.Time{}, time.Unix(h.Int64N(1e9), 1)))
		return "touch"
	case 2:
		if at > 0 {
			h.must(errors.Join(os.Remove(h.path(x)), os.Remove(h.path(y))))
			h.shards = slices.Delete(h.shards, at, at+1)
		}
		return "delete"
	case 3:
		if at > 0 {
			h.must(errors.Join(os.Rename(h.path(x), h.path(fmt.Sprintf("x-%d.npy", next))), os.Rename(h.path(y), h.path(fmt.Sprintf("y-%d.npy", next)))))
			h.shards[at] = next
		}
		return "rename"
	case 4:
		if number := h.shards[at] - 1; !slices.Contains(h.shards, number) && number >= 0 {
			h.writeShard(number, 9)
			h.shards = append(h.shards, number)
		}
		return "insert"
	case 5:
		for _, path := range h.partials() {
			h.damage(path)
		}
		return "damage"
	case 6:
		h.writeJob()
		return "edit"
	case 7:
		h.shard(fmt.Sprintf("q-%d.npy", h.IntN(3)), 3, 5)
		return "queries"
	case 8:
		h.Verify = !h.Verify
		return "verify"
	default:
		h.writeShard(next, []int{0, 1, 2, 6, 6, 15, 200}[h.IntN(7)])
		h.shards = append(h.shards, next)
		return "add"
	}
}

// upset stops a run that has work to do.
func (h *history) upset() string {
	if h.IntN(2) == 0 {
		h.interrupt(1 + h.IntN(6))
		return "interrupt"
	}
	h.Setenv(runner.CheckpointVariable, "1ms")
	defer h.Setenv(runner.CheckpointVariable, "")
	p := h.command()
	h.must(p.Start())
	time.Sleep(time.Duration(h.Int64N(int64(50 * time.Millisecond))))
	_ = p.Process.Kill() // it may have ended
	_ = p.Wait()
	return "kill"
}

// check runs the job, and compares the outputs with those of a run from nothing.
func (h *history) check() {
	_, err := h.Runner.Run(h.Context(), h.job())
	h.must(err)
	// A job that lists its files is computed as written, with no partial results.
	text, err := os.ReadFile(h.path("job.yaml"))
	h.must(err)
	listed := string(text)
	for _, pattern := range []string{"x-*.npy", "y-*.npy", "q-*.npy"} {
		files, err := shards.ExpandIn(h.dir, pattern)
		h.must(err)
		for i, file := range files {
			files[i] = filepath.Base(file)
		}
		listed = strings.Replace(listed, pattern, "["+strings.Join(files, ", ")+"]", 1)
	}
	h.write("listed.yaml", strings.Replace(listed, "{out: out", "{out: afresh", 1))
	job, err := jobs.Load(h.path("listed.yaml"), h.Overrides)
	h.must(err)
	_, err = h.Runner.Run(h.Context(), job)
	h.must(err)
	for i, step := range h.steps {
		got, want := h.load(fmt.Sprintf("out/o%d%s.npy", i, h.Vars["day"])), h.load(fmt.Sprintf("afresh/o%d%s.npy", i, h.Vars["day"]))
		near := func(x, y float64) bool {
			return x == y || math.IsNaN(x) && math.IsNaN(y) || math.Abs(x-y) <= 1e-9*(1+math.Abs(y)) && !math.IsInf(y, 0)
		}
		if ours, theirs := matrix.Elements[float64](got.Data), matrix.Elements[float64](want.Data); !slices.EqualFunc(ours, theirs, near) {
			h.Fatalf("after %v, %s is\n%v, want\n%v", h.log, step, ours, theirs)
		}
	}
	h.must(os.RemoveAll(h.path("afresh")))
}

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{rig: newRig(t, 2, 5), Rand: rand.New(rand.NewPCG(seed, 0)), shards: []int{1}}
	h.must(os.Remove(h.path("x-2.npy")))
	h.writeShard(1, 45)
	h.shard("q-1.npy", 3, 5)
	return h
}

func TestAnyHistoryGivesWhatARunFromNothingDoes(t *testing.T) {
	continued := 0
	for seed := range uint64(*histories) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := newHistory(t, seed)
			h.specials = [][]float64{nil, nil, {math.NaN()}, {math.NaN(), math.Inf(1), math.Inf(-1)}}[h.IntN(4)]
			h.writeJob()
			for day := range 7 {
				if seed%3 == 0 {
					h.Vars["day"] = fmt.Sprint("-2027-01-", 10+day)
				}
				if h.log = append(h.log, h.happen()); h.IntN(5) == 0 {
					h.log = append(h.log, h.upset())
				}
				if h.IntN(4) > 0 {
					continued += min(1, len(h.forecast().Continued))
					h.log = append(h.log, "run")
					h.check()
				}
			}
		})
	}
	if continued < *histories {
		t.Errorf("only %d runs continued", continued)
	}
}

// grown is a history with those steps, whose last run has left partials.
func grown(t *testing.T, steps ...string) *history {
	h := newHistory(t, 1)
	h.steps = steps
	h.writeSteps()
	h.want(runner.Done)
	return h
}

func TestWhatContinues(t *testing.T) {
	for _, step := range slices.Concat(continuing, misleading) {
		t.Run(step, func(t *testing.T) {
			h := grown(t, step)
			for number, rows := range []int{60, 1} { // many new rows and few are merged differently
				h.writeShard(2+number, rows)
				if got := h.forecast().Continued; slices.Contains(continuing, step) && (len(got) == 0 || got[0].NewRows != rows) {
					t.Errorf("%d new rows continue as %v", rows, got)
				}
				h.check()
			}
		})
	}
}

func TestADatedOutputContinuesFromTheDayBefore(t *testing.T) {
	for _, path := range []string{"out/${site}-${today}.npy", "out/${today}/${site}.npy", "${site}/day=${yesterday}/g-${today}.npy", "out/${site}/2027/01/${d}.npy"} {
		t.Run(path, func(t *testing.T) {
			h := newHistory(t, 1)
			h.write("job.yaml", "vars: {d: 0, today: 0}\ninputs: {X: '${site}-*.npy'}\nsteps: {G: X.T @ X}\noutputs: {G: '"+path+"'}\n")
			for day, rows := range []int{0, 7, 0, 3} {
				if rows > 0 {
					h.writeShard(1+day, rows)
				}
				for _, site := range []string{"x", "y"} {
					h.Vars = map[string]string{"site": site, "d": fmt.Sprint(10 + day), "today": fmt.Sprint("2027-01-", 10+day)}
					if got := h.forecast().Continued; (day > 0) != (len(got) == 1 && got[0].NewRows == rows) {
						t.Errorf("on day %d, %d new rows of %s continue as %v", day, rows, site, got)
					}
					h.want(runner.Done)
				}
			}
			saved := 0
			h.must(filepath.WalkDir(h.dir, func(path string, _ os.DirEntry, err error) error {
				saved += strings.Count(path, ".partials")
				return err
			}))
			if saved != 2 {
				t.Errorf("two sites have left %d files of partials", saved)
			}
		})
	}
}

// A divisor is no part of a partial's key, so the partial must follow it even when there are no new rows.
func TestADivisorChangesWhileTheRowsDoNot(t *testing.T) {
	for _, step := range []string{"X.T / rows(Q) @ X", "Z.T @ (Z * rows(Q))", "lstsq(Z * rows(Q), X)", "svd(X / rows(Q))[1]", "X.T @ (X / std(X + sum(Q), axis=0))", "X.T @ (Y / std(Y * Q[-1, 0], axis=0))"} {
		t.Run(step, func(t *testing.T) {
			h := grown(t, step, "sum(Q)")
			if h.shard("q-2.npy", 4, 5); !slices.ContainsFunc(h.forecast().Continued, func(c growth.Continued) bool { return c.Step == "o0" && c.NewRows == 0 }) {
				t.Errorf("it continues as %v", h.forecast().Continued)
			}
			h.check()
			h.writeShard(2, 3)
			h.check()
		})
	}
}

func TestRecurrencesWithOneStartAreToldApart(t *testing.T) {
	h := grown(t, "{start: 'ones(5, 1)', next: o0 + o1, repeat: 2}", "{start: 'ones(5, 1)', next: 5 * o1 - o0, repeat: 2}",
		"std(X @ o0, axis=0)", "std(X @ o1, axis=0)", "max(X @ o0, axis=0)", "max(X @ o1, axis=0)")
	h.check()
	if h.writeShard(2, 10); h.forecast().Continued == nil {
		t.Error("the job does not continue")
	}
	h.check()
}

// The sign of the result is that of the new row's distance from the new mean.
func TestANewInfTimesACentredRow(t *testing.T) {
	h := grown(t, "Z.T @ Y")
	h.shard("x-2.npy", 1, 5)
	y := matrix.New(matrix.Float64, 1, 2, matrix.RowMajor)
	copy(matrix.Elements[float64](y.Data), []float64{math.Inf(1), math.Inf(-1)})
	h.save("y-2.npy", y)
	h.check()
}

func TestWhatStartsAfresh(t *testing.T) {
	for name, change := range map[string]func(h *history){
		"--force":  func(h *history) { h.Force = true },
		"--verify": func(h *history) { h.Verify = true },
		"rewrite":  func(h *history) { h.rewrite("x-1.npy") },
		"insert":   func(h *history) { h.writeShard(0, 3) },
		"damage":   func(h *history) { h.damage(h.partials()[0]) },
		"option":   func(h *history) { h.Flags["reorder"] = "false" },
		"step":     func(h *history) { h.edit("X.T @ X", "X.T @ abs(X)") },
		"missing":  func(h *history) { h.edit("X: x-*.npy", "X: {path: x-*.npy, missing: 1}") },
		"shape":    func(h *history) { h.edit("X: x-*.npy", "X: {path: x-*.npy, shape: [-1, 5]}") },
	} {
		t.Run(name, func(t *testing.T) {
			h := grown(t, "X.T @ X")
			h.writeShard(2, 10)
			if change(h); h.forecast().Continued != nil || h.want(runner.Done).BytesRead < 55*5*8 {
				t.Error("the job continues")
			}
			h.Force = false
			if h.writeShard(3, 10); h.forecast().Continued == nil {
				t.Error("the run after that does not continue")
			}
		})
	}
}

func TestAJobThatHasChangedContinuesWhereItCan(t *testing.T) {
	h := grown(t, "solve(X.T @ X + 2 * eye(5), X.T @ Y)", "sum(X > 1, axis=0)", "X.T / 3 @ Z")
	h.steps = []string{"solve(X.T @ X + 3 * eye(5), X.T @ Y)", "sum(X > 2, axis=0)", "X.T / -4 @ Z"}
	h.writeSteps()
	h.edit("vars:", "checks: [rows(X) > 1]\nvars:")
	h.writeShard(2, 10)
	var steps []string
	for _, c := range h.forecast().Continued {
		steps = append(steps, c.Step)
	}
	if slices.Sort(steps); !slices.Equal(steps, []string{"Z", "o0", "o2"}) {
		t.Errorf("%v continue", steps)
	}
	h.check()
}

// Each step's partials meet all the others, and must serve only those that they are right for.
func TestNoStepTakesThePartialsOfAnother(t *testing.T) {
	all := slices.Concat(continuing, misleading)
	h := grown(t, all...)
	h.steps = slices.Concat(all[1:], all[:1])
	h.writeSteps()
	if h.writeShard(2, 10); h.forecast().Continued == nil {
		t.Error("the job does not continue")
	}
	h.check()
}

func TestASolverThatRefusesANewShardIsNamedAsInTheJob(t *testing.T) {
	h := grown(t, "lstsq(Z, Y)")
	h.specials = []float64{math.NaN()}
	h.writeShard(2, 200)
	for _, want := range []string{"lstsq(the old and new rows): ", "lstsq(Z, Y): "} {
		if _, err := h.Runner.Run(h.Context(), h.job()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %s", err, want)
		}
		h.Force = true
	}
}

func TestAnInterruptedContinuationResumes(t *testing.T) {
	h := grown(t, "eigh(S.T @ S)[0]")
	for n := 1; ; n++ {
		h.writeShard(1+n, 5)
		if !h.interrupt(n) {
			break
		}
		if f := h.forecast(); !f.WouldResume || f.Continued == nil || f.Continued[0].NewRows != 5 {
			t.Fatalf("after checkpoint %d, resuming is %v and continuing %v", n, f.WouldResume, f.Continued)
		}
		h.check()
		h.wantNoLeftovers()
	}
}

// A deviation of 0 leaves NaN in the partial, which new rows would never take out.
func TestAResumedRunKnowsThatItsPartialHoldsNaN(t *testing.T) {
	for n, interrupted := 1, true; interrupted; n++ {
		h := newHistory(t, 1)
		h.save("x-1.npy", matrix.New(matrix.Float64, 45, 5, matrix.RowMajor))
		h.steps = []string{"S.T @ S"}
		if h.writeSteps(); h.interrupt(n) {
			h.check()
		} else {
			interrupted = false
		}
		h.writeShard(2, 5)
		h.check()
	}
}

func TestPartialsThatWouldBeLargeAreNotSaved(t *testing.T) {
	r := newRig(t, 400, 300)
	for _, step := range []string{"X.T @ X", "X.T @ X @ W[:, :1]"} {
		r.write("job.yaml", "inputs: {X: x-*.npy, W: w.npy}\nsteps: {G: '"+step+"'}\noutputs: {G: out/g.npy}\n")
		if r.want(runner.Done); len(r.books()) != 1 {
			t.Errorf("%s leaves %v", step, r.books())
		}
	}
}

func TestACovarianceThatWasReadOnceContinues(t *testing.T) {
	h := newHistory(t, 1)
	h.steps = []string{"Z.T @ Z"}
	h.shard("x-1.npy", 60_000, 40)
	h.writeSteps()
	if first := h.forecast(); first.SavedBytes == 0 || first.Inputs[0].Passes > 1.04 {
		t.Errorf("the first run saves %d bytes, and reads %v", first.SavedBytes, first.Inputs)
	}
	h.want(runner.Done)
	h.shard("x-2.npy", 1000, 40)
	if got := h.forecast().Continued; len(got) == 0 || got[0].NewRows != 1000 {
		t.Errorf("the next continues as %v", got)
	}
	h.check()
}
