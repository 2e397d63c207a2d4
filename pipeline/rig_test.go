package pipeline_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

type memoryFile []byte

func (f memoryFile) ReadAt(p []byte, off int64) (int, error) {
	return bytes.NewReader(f).ReadAt(p, off)
}
func (f memoryFile) WriteAt(p []byte, off int64) (int, error) {
	return copy(f[off:][:len(p)], p), nil
}
func (memoryFile) Truncate(int64) error   { return nil }
func (memoryFile) WriteBack(int64, int64) {}

// scratchFile holds a run to the journal's rule, on which its checksums rest:
// bytes are only rewritten with the values that they had.
type scratchFile struct {
	memoryFile
	written []bool
}

func (f scratchFile) WriteAt(p []byte, off int64) (int, error) {
	for i, b := range p {
		at := int(off) + i
		if f.written[at] && f.memoryFile[at] != b {
			return 0, fmt.Errorf("byte %d of a scratch file is rewritten with another value", at)
		}
		f.written[at] = true
	}
	return f.memoryFile.WriteAt(p, off)
}

var errCrash = errors.New("crash")

// journal is in memory. If crashEvery is set, each such commit succeeds and then ends the run.
type journal struct {
	mu                  sync.Mutex
	files               map[string]matio.File
	discarded           []string
	saved               []byte
	commits, crashEvery int
	mostFiles           int
}

func (j *journal) Scratch(name string, size int64) (matio.File, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.files[name] == nil {
		j.files[name] = scratchFile{make(memoryFile, size), make([]bool, size)}
	}
	j.mostFiles = max(j.mostFiles, len(j.files))
	return j.files[name], nil
}

func (j *journal) Discard(name string) error {
	j.discarded = append(j.discarded, name)
	return nil
}

func (j *journal) Commit(parts ...[]byte) error {
	j.saved = bytes.Join(parts, nil)
	for _, name := range j.discarded {
		delete(j.files, name)
	}
	j.discarded = nil
	if j.commits++; j.crashEvery > 0 && j.commits%j.crashEvery == 0 {
		return errCrash
	}
	return nil
}

func (j *journal) Restore() (io.ReadCloser, error) {
	if j.discarded = nil; j.saved == nil {
		return nil, nil
	}
	return io.NopCloser(bytes.NewReader(j.saved)), nil
}

// testJob is a graph with its data.
type testJob struct {
	graph   graph.Graph
	inputs  []matrix.View
	headers []matio.Header
	orders  []matrix.Order
	carried []table.Column
}

func (j *testJob) input(data matrix.View) *graph.Node {
	n := &graph.Node{Kind: graph.Input, Input: len(j.inputs), Rows: data.Rows, Cols: data.Cols, DType: data.DType, Name: fmt.Sprint("in", len(j.inputs))}
	j.graph.Inputs, j.inputs = append(j.graph.Inputs, n.Name), append(j.inputs, data)
	j.headers = append(j.headers, matio.Header{Shape: matio.Shape{Rows: n.Rows, Cols: n.Cols, Rank: 2, DType: n.DType, Order: data.Order}})
	return n
}

func (j *testJob) output(n *graph.Node, order matrix.Order) {
	dtype := n.DType
	if dtype != matrix.Int64 {
		dtype = dtype.Float()
	}
	j.graph.Outputs = append(j.graph.Outputs, graph.Output{Name: fmt.Sprint("out", len(j.orders)), Node: n, Rank: 2, DType: dtype})
	j.orders = append(j.orders, order)
}

// attempt is one job on one device, perhaps over several runs.
type attempt struct {
	backend compute.Backend
	peers   int
	plan    *plan.Plan
	env     pipeline.Env
	journal *journal
	outputs []matrix.View
}

func (j *testJob) prepare(backend compute.Backend, limits plan.Limits) (*attempt, error) {
	infos, err := backend.Devices()
	if err != nil {
		return nil, err
	}
	if limits.Device = infos[0]; limits.Memory == 0 {
		limits.Memory = 256 << 20
	}
	a := &attempt{backend: backend, peers: limits.Peers, journal: &journal{files: map[string]matio.File{}}}
	a.env = pipeline.Env{Journal: a.journal, Meter: new(pipeline.Meter), Carried: j.carried}
	a.env.OpenHost = func() (compute.Device, error) { return cpu.Backend{}.Open(0) }
	a.env.Temporary = func() (pipeline.TemporaryFile, error) { return new(temporaryFile), nil }
	for i, data := range j.inputs {
		a.env.Sources = append(a.env.Sources, dense.NewSource(memoryFile(data.Data), "input", dense.Matrix{Layout: data.Layout}, j.headers[i]))
	}
	for i, out := range j.graph.Outputs {
		if out.Table != nil {
			a.outputs, a.env.Sinks = append(a.outputs, matrix.View{}), append(a.env.Sinks, new(growingFile))
			continue
		}
		v := matrix.New(out.DType, out.Node.Rows, out.Node.Cols, j.orders[i])
		matrix.Fill(v, -12345)
		a.outputs, a.env.Sinks = append(a.outputs, v), append(a.env.Sinks, dense.NewSink(memoryFile(v.Data), dense.Matrix{Layout: v.Layout}))
	}
	a.plan, err = plan.Make(j.graph, j.headers, j.orders, limits)
	return a, err
}

func (j *testJob) onCPU(t *testing.T, limits plan.Limits) *attempt {
	t.Helper()
	a, err := j.prepare(cpu.Backend{}, limits)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// process stands for one process, which has the device to itself.
func (a *attempt) process(do func(env pipeline.Env) error) (err error) {
	env := a.env
	if env.Device, err = a.backend.Open(0); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Device.Close()) }()
	for i := range a.peers {
		peer, failure := a.backend.Open(1 + i)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, peer.Close()) }()
		env.Peers = append(env.Peers, peer)
	}
	return do(env)
}

func (a *attempt) run(ctx context.Context) error {
	return a.process(func(env pipeline.Env) error { return pipeline.Run(ctx, a.plan, env) })
}

// runThroughCrashes starts the job again until it ends, and returns the number of crashes.
func (a *attempt) runThroughCrashes(ctx context.Context, every int) (crashes int, err error) {
	a.env.CheckpointEvery, a.journal.crashEvery = 1, every
	for err = a.run(ctx); errors.Is(err, errCrash); err = a.run(ctx) {
		crashes++
	}
	return crashes, err
}

func (a *attempt) runShare(ctx context.Context, stage, share int, path string) error {
	log, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	return a.process(func(env pipeline.Env) error { return pipeline.RunShare(ctx, a.plan, env, stage, share, log) })
}

func (a *attempt) advance(ctx context.Context, next int, logs []string) error {
	return a.process(func(env pipeline.Env) error { return pipeline.Advance(ctx, a.plan, env, next, logs) })
}

func (a *attempt) runInShares(ctx context.Context, dir string) error {
	var logs []string
	for stage := 0; ; stage++ {
		if err := a.advance(ctx, stage, logs); err != nil || stage == len(a.plan.Stages) {
			return err
		}
		logs = nil
		for share := range a.plan.Stages[stage].Shares {
			logs = append(logs, filepath.Join(dir, fmt.Sprint(stage, "-", share)))
			if err := a.runShare(ctx, stage, share, logs[share]); err != nil {
				return err
			}
		}
	}
}

func (a *attempt) describe() string {
	var b bytes.Buffer
	_ = a.plan.Describe(&b)
	return b.String()
}
