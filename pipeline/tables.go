package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/carry"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// tables is what the workers of a pass share in order to write tables.
type tables struct {
	appends []*program.Instruction
	spools  map[int]*carry.Spool // by carried column
	mutex   sync.Mutex           // guards files
	files   []TemporaryFile
	batons  map[*program.Instruction]baton
	// spare is what a lane may add to the cells of a field for values that are longer than
	// planned, and takes sharers times as much memory in all.
	spare, sharers int
}

const (
	// A long value is there this many times as its cells grow and are encoded.
	valueCopies = 4
	// The runtime's allowance covers the least, and 32 bits can count the most.
	leastSpare, mostSpare = 1 << 20, 1 << 29
)

// explain adds to a *table.LimitError how much more memory would do.
func (t *tables) explain(err error) error {
	if long, ok := errors.AsType[*table.LimitError](err); ok && long.Bytes < mostSpare {
		return fmt.Errorf("%w: raise --memory by %dMiB or more", err, round.DivUp(2*long.Bytes*t.sharers, 1<<20))
	}
	return err
}

// baton hands the end of a table's chunks from each unit to the next. No more units wait
// for it than there are lanes, so each has a channel to itself.
type baton []chan int64

func (b baton) of(unit int) chan int64 { return b[unit%len(b)] }

// open gets ready to run those Append instructions, in the units from first on.
func (t *tables) open(ctx context.Context, r *run, appends []*program.Instruction, spools []program.Spool, lanes crew, first int) error {
	t.appends, t.spools, t.batons = appends, map[int]*carry.Spool{}, map[*program.Instruction]baton{}
	for _, in := range appends {
		for range lanes {
			t.batons[in] = append(t.batons[in], make(chan int64, 1))
		}
		t.batons[in].of(first) <- r.census[in.Term.Index].Bytes
		for _, f := range in.Table.Fields {
			t.sharers += min(len(f.Carries), 1) * len(lanes) * valueCopies
		}
	}
	t.spare = max(leastSpare, int(min(r.env.Spare/int64(max(t.sharers, 1)), mostSpare)))
	for _, planned := range spools {
		file, err := t.temporary(r)
		if err != nil {
			return err
		}
		column := r.env.Carried[planned.Column]
		spool := carry.NewSpool(column.Header(), planned.Slot, r.arena[planned.Memory.Start:planned.Memory.End()], file)
		t.spools[planned.Column] = spool
		rows := column.Header().Rows
		each := round.DivUp(rows, len(lanes))
		err = lanes.divide(ctx, len(lanes), func(w *worker, _, n int) error {
			defer w.tally.charge(reading)
			reader := column.NewReader()
			return errors.Join(spool.Fill(ctx, reader, n*each, min(rows, (n+1)*each), t.spare), reader.Close())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// temporary opens a file that lasts until close.
func (t *tables) temporary(r *run) (TemporaryFile, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	file, err := r.env.Temporary()
	if err == nil {
		t.files = append(t.files, file)
	}
	return file, err
}

func (t *tables) close() {
	for _, f := range t.files {
		_ = f.Close() // nothing in it is wanted
	}
}

// join gives a worker an appender for each table, in a program whose windows have that many rows.
func (t *tables) join(w *worker, window int) (all appenders) {
	w.appenders = map[*program.Table]*appender{}
	for _, in := range t.appends {
		a := newAppender(w, in, window, t.batons[in])
		for i, f := range in.Table.Fields {
			a.fields[i].fetcher = t.fetcher(w, in.Table.Graph, f)
			a.fields[i].fetched.Limit = in.Table.CellBytes(f, in.Table.ChunkRows(window))*3/2 + t.spare
		}
		w.appenders[in.Table], all = a, append(all, a)
	}
	return all
}

// fetcher is nil for a field of numbers.
func (t *tables) fetcher(w *worker, g *graph.Graph, f graph.Field) *carry.Fetcher {
	if f.Carries == nil {
		return nil
	}
	fetcher := &carry.Fetcher{Size: table.Size(g.Carried[f.Carries[0]].Type)}
	for _, number := range f.Carries {
		c := g.Carried[number]
		source := carry.Source{Reader: t.spools[number], First: c.First, End: c.First + c.Rows}
		if !f.Shuffled {
			source.Reader = w.pass.run.env.Carried[number].NewReader()
		}
		fetcher.Sources = append(fetcher.Sources, source)
	}
	return fetcher
}

type appenders []*appender

// close also lets go of their memory, which the next pass may need.
func (all appenders) close() (err error) {
	for _, a := range all {
		a.worker.appenders = nil
		for _, f := range a.fields {
			if f.fetcher != nil {
				err = errors.Join(err, f.fetcher.Close())
			}
		}
	}
	return err
}
