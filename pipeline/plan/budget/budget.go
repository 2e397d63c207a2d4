// Package budget divides a job's limits among the parts of a run.
package budget

import (
	"cmp"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/round"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/direct"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/site"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

const (
	// ProgramBytes is the size of the executable and the C library, all of which the system may map in.
	ProgramBytes = 24<<20 + 256<<10
	// RuntimeBytes is the heap that the Go runtime takes, with room for garbage.
	RuntimeBytes = 5 << 20
	// The job takes nodeBytes for each node of its graph, and rewritingBytes more until it
	// is planned. The plan takes passBytes for each pass and stepBytes for each instruction.
	nodeBytes, rewritingBytes, passBytes, stepBytes = 900, 1000, 2500, 400
	// planBytes is set aside for the plan of any job.
	planBytes = 64 << 10
	// untouchedBytes is what the runtime counts against its limit but never touches.
	untouchedBytes = 3 << 20
	// workerBytes is the heap that a worker needs for plain files.
	workerBytes = 1 << 20
	// threadBytes is what the runtime keeps for each thread beyond its usual few: stacks, and caches of the heap.
	threadBytes, usualThreads = 128 << 10, 4
	// usualCrew is the most workers in a crew, unless memory is ample. It is enough to feed a GPU.
	usualCrew = 16
	// mostStaged is a lane's part of the staging memory.
	mostStaged = 4 << 20
)

// Limits is what a plan may use.
type Limits struct {
	Memory       int64 // peak resident bytes of the whole process
	Held         int64 // of those, what the caller keeps on the heap throughout
	Threads      int
	Device       compute.Info
	DeviceMemory int64 // 0 for most of what is free
	// Peers is how many more devices like Device share each pass.
	Peers int
	// HostThreadBytes is the ThreadBytes of the processor, on which solvers run beside another Device.
	HostThreadBytes int64
	Reorder         bool
	// Continues is set if short slices of inputs are new rows, which are to be read only once if they fit.
	Continues bool
	// Shares is how many processes share the work; 0 for a local run.
	Shares int
	// Arena, unless 0, further caps the bytes for tiles and intermediates.
	Arena int
}

// DeviceRoom is the bytes that a plan may take on a device that has memory of its own.
func (l Limits) DeviceRoom() int64 {
	room := l.Device.Memory / 10 * 9
	if l.DeviceMemory > 0 {
		room = min(l.DeviceMemory, room)
	}
	return min(room, l.Device.MaxAlloc)
}

// Division is the part of the room that the arena may take, and the part of that for intermediates.
type Division struct {
	Arena, Values float64
	// Reserved sets the arena and the streams aside from the start, so that the readers of early passes cannot take their room.
	Reserved bool
	Crowd    Crowd
}

// Crowd is a way to have more threads than fit with ease, which leaves less memory for the rest.
// The zero value has those that do fit.
type Crowd struct {
	Threads int
	// Lean is set if their streams are.
	Lean bool
}

// Budget is what each pass may take, and what those so far have taken.
type Budget struct {
	Limits Limits
	Site   site.Site
	// Threads multiply. A sweep has up to Lanes workers, and a tiled product one
	// Crew that loads and one that stores.
	Threads, Lanes, Crew int
	// Devices each have the same arena, their own crews and their part of the lanes.
	Devices int
	// Arenas is the most that each memory may hold. Intermediates may take Values of the host's.
	Arenas program.Shelves
	Values int
	Direct direct.Size
	// Staging is the pinned memory through which whole matrices go to a GPU, or come from it.
	Staging int
	Peak    Need

	inputs   []matio.Header
	division Division
	nodes    int
	// lasting is the heap that lasts the whole run, and room is for the arena, the streams
	// and the workers' heap.
	lasting int64
	room    int
	// Of lasting, kept is what the passes so far take, and spoken is set aside for those to come.
	kept, spoken int
}

// Need is the memory that a pass takes.
type Need struct {
	Arenas program.Shelves
	Heap   int
	// Streams is the number of one-thread streams, and Team is set for a stream of all threads.
	Streams int
	Team    bool
}

// Union is what serves both passes.
func (n Need) Union(m Need) Need {
	return Need{n.Arenas.Union(m.Arenas), max(n.Heap, m.Heap), max(n.Streams, m.Streams), n.Team || m.Team}
}

// New makes the budget for a job with those files.
func New(limits Limits, division Division, inputs []matio.Header, g graph.Graph) *Budget {
	b := &Budget{Limits: limits, Devices: 1 + limits.Peers, Site: site.Of(limits.Device, 1+limits.Peers), inputs: inputs, division: division, nodes: g.Nodes}
	b.spoken = planBytes + g.Nodes*stepBytes
	b.lasting = int64(g.Nodes*nodeBytes+b.spoken) + limits.Held
	for _, h := range inputs {
		b.lasting += h.SourceBytes
	}
	for _, c := range g.Carried {
		b.lasting += c.SourceBytes
	}
	free := limits.Memory - ProgramBytes - RuntimeBytes - b.lasting
	if b.Threads = division.Crowd.Threads; b.Threads == 0 {
		// Threads get at most half of the memory, or they would starve the tiles.
		b.Threads = int(max(1, min(int64(limits.Threads), free/2/(2*limits.Device.ThreadBytes+2*workerBytes))))
	}
	running := int64(max(0, b.Threads-usualThreads) * threadBytes)
	b.lasting, free = b.lasting+running, free-running
	largest := 0.0
	for _, out := range g.Outputs {
		largest = max(largest, out.Bytes())
	}
	if largest >= direct.LeastFile {
		// Many workers write in long pieces, and so need no buffers of their own.
		memory := int64(min(float64(free)/16, largest/32))
		b.Direct = direct.SizeFor(min(b.Threads, max(usualCrew, int(memory/workerBytes))), memory)
	}
	b.Lanes, b.Crew = b.Site.Workers(b.Threads, min(b.Threads, max(usualCrew, int(free/8/workerBytes))), usualCrew)
	if b.Kernels() {
		b.Staging = b.Lanes * min(mostStaged, round.Up(int(max(1, free/64))/b.Lanes+1, program.Align))
	}
	b.room, b.Arenas[program.Device] = int(free)-b.Direct.Bytes()-b.Staging, program.Shelf(limits.DeviceRoom())
	b.divide(Need{Streams: b.streams(), Team: true})
	return b
}

// Crowds lists the ways to have more threads than this budget has, from the most down.
func (b *Budget) Crowds() (crowds []Crowd) {
	device, room := b.Limits.Device, int64(b.room)
	// What a thread takes besides its stream, at the least.
	const restBytes = threadBytes + workerBytes/2
	most := int(min(int64(b.Limits.Threads), room/(cmp.Or(device.LeanThreadBytes, device.ThreadBytes)+restBytes)))
	for threads := most; threads > b.Threads && device.Shared; threads = threads * 2 / 3 {
		streams := int64(threads) * device.ThreadBytes
		if streams < room/2 {
			crowds = append(crowds, Crowd{threads, false})
		}
		if streams > room/8 && device.LeanThreadBytes > 0 {
			crowds = append(crowds, Crowd{threads, true})
		}
	}
	return crowds
}

// Lean reports whether the streams are.
func (b *Budget) Lean() bool { return b.division.Crowd.Lean }

// Throngs reports whether a sweep may have so many lanes that they would queue to make short writes.
func (b *Budget) Throngs() bool { return b.Lanes >= usualCrew/2 && b.Limits.Device.Shared }

// streams is the most one-thread streams that a run makes.
func (b *Budget) streams() int { return max(b.Lanes, b.Site.Copiers(2*b.Crew)) }

// divide sizes the arena so that those streams fit beside it.
func (b *Budget) divide(streams Need) {
	heap := b.Lanes * workerBytes
	if b.division.Crowd.Threads > 0 && !b.division.Reserved { // a pass that needs more has fewer workers
		streams.Streams, streams.Team, heap = b.Threads/2, false, heap/8
	}
	arena := int(b.division.Arena * float64(b.room-int(b.streamBytes(streams))-heap))
	if b.Limits.Arena > 0 {
		arena = min(arena, b.Limits.Arena)
	}
	b.Arenas[program.Host], b.Values = program.Shelf(arena), int(b.division.Values*float64(arena))
}

// Rewrites reports whether there is room to start planning.
func (b *Budget) Rewrites() bool { return b.room >= b.nodes*rewritingBytes }

// Ample is enough memory to plan that job, however it turns out, and to run it in small tiles.
func Ample(inputs []matio.Header, g graph.Graph) int64 {
	const least = 64 << 20
	b := New(Limits{}, Division{}, inputs, g)
	return least + b.lasting + Planning(g)
}

// Planning is enough memory to make one plan of that job.
func Planning(g graph.Graph) int64 {
	return int64(g.Nodes * (rewritingBytes + passBytes + 4*stepBytes))
}

// Keep takes in a pass with that many instructions. It is false if the plan has grown
// too large to leave room for the garbage of making it.
func (b *Budget) Keep(n Need, instructions int) bool {
	b.Peak = b.Peak.Union(n)
	bytes := passBytes + instructions*stepBytes
	b.charge(max(0, bytes-b.spoken))
	b.kept, b.spoken = b.kept+bytes, max(0, b.spoken-bytes)
	return b.room >= b.kept/2
}

func (b *Budget) charge(bytes int) { b.lasting, b.room = b.lasting+int64(bytes), b.room-bytes }

// FitTo allows for the size of the job, and for the streams that it can use.
func (b *Budget) FitTo(terms []*term.Term) {
	b.charge(max(0, len(terms)-b.nodes) * nodeBytes)
	products := 0
	for _, t := range terms {
		if t.Kind == term.Product {
			products++
		}
	}
	streams := Need{Streams: b.streams(), Team: products > 0}
	if products <= 1 { // one product is either swept or tiled
		streams.Streams = min(streams.Streams, b.Site.Copiers(streams.Streams))
	}
	if b.divide(streams); b.division.Reserved {
		streams.Arenas[program.Host] = b.Arenas[program.Host]
		b.Peak = streams
	}
}

func (b *Budget) streamBytes(n Need) int64 {
	device := b.Limits.Device
	if b.Lean() {
		device.ThreadBytes = device.LeanThreadBytes
	}
	bytes := int64(n.Streams) * device.ThreadBytes
	if n.Team {
		bytes += int64(b.Devices) * (device.StreamBytes + int64(b.Threads)*device.ThreadBytes)
	}
	return bytes
}

// Spare is the bytes by which n's arena on the host could grow, in a run with the passes so far.
func (b *Budget) Spare(n Need) int {
	all := n.Union(b.Peak)
	return min(int(b.Arenas[program.Host]), b.room-all.Heap-int(b.streamBytes(all))) - int(n.Arenas[program.Host])
}

// Fits reports whether a run can have that pass as well as those so far.
func (b *Budget) Fits(n Need) bool {
	return b.Spare(n.Union(b.Peak)) >= 0 && n.Arenas[program.Device] <= b.Arenas[program.Device]
}

// HeapBytes is the limit to give the Go runtime.
func (b *Budget) HeapBytes() int64 {
	return RuntimeBytes + b.lasting + int64(b.Peak.Heap) + untouchedBytes
}

// MemoryBytes bounds the resident memory of the process.
func (b *Budget) MemoryBytes() int64 {
	return ProgramBytes + b.HeapBytes() - untouchedBytes + b.streamBytes(b.Peak) + int64(int(b.Peak.Arenas[program.Host])+b.Direct.Bytes()+b.Staging)
}

// Strip is the most elements that a worker moves at a time.
func (b *Budget) Strip() int {
	return max(16, min(b.Site.Grain().Strip, int(b.Arenas[program.Host])/(128*b.Crew*b.Devices)))
}

// StripOf is Strip for a program, which may have its registers on a GPU.
func (b *Budget) StripOf(p *program.Program) int {
	const mostOnDevice = 1 << 25
	if !p.Uses(program.Device) {
		return b.Strip()
	}
	elements := max(16, min(mostOnDevice, int(b.Arenas[program.Device])/(256*b.Crew)))
	if p.Grows(program.Host) {
		return min(elements, b.Strip())
	}
	return elements
}

// Kernels reports whether the device does more than multiply.
func (b *Budget) Kernels() bool { return b.Limits.Device.KernelRate > 0 }

// Heap is what a worker's readers and writers take when it runs the program.
func (b *Budget) Heap(p *program.Program) (bytes int) {
	var read []*program.Value
	sinks := 0
	for _, in := range p.Instructions {
		switch v := in.Access.Value; {
		case v == nil || in.Opcode == program.Append || in.Space == program.Device || !v.Place.InFile() || slices.Contains(read, v):
		case in.Opcode == program.Store:
			sinks = matio.SinkBytes
		case v.Place == program.InInput:
			read, bytes = append(read, v), bytes+int(b.inputs[v.ID].ReaderBytes)
		default:
			read, bytes = append(read, v), bytes+workerBytes/4
		}
	}
	return bytes + sinks
}

// ResultElements is how many of a total's results are written at a time.
const ResultElements = 32 << 10

// Writers is how many threads write the results of a pass, which has room for one. It adds the others to the need.
func (b *Budget) Writers(totals program.Totals, n *Need) int {
	elements, each := 0.0, max(1, ResultsHeap(totals))
	for _, t := range totals {
		for _, result := range t.Results {
			elements = max(elements, result.Term.Ref().Elements())
		}
	}
	room := min(b.Spare(n.Union(b.Peak)), b.room/16)
	writers := max(1, min(b.Threads/2, int(min(elements/ResultElements, float64(1+room/each)))))
	n.Heap += (writers - 1) * each
	return writers
}

// ResultsHeap is what a thread takes to write the results of the totals.
func ResultsHeap(totals program.Totals) (bytes int) {
	for _, t := range totals {
		bytes = max(bytes, workerBytes+8*t.Ranks())
	}
	return bytes
}

// KeepBringing takes in what the lanes need to upload those inputs, or an intermediate.
func (b *Budget) KeepBringing(inputs []int) {
	reader := workerBytes / 4
	for _, number := range inputs {
		reader = max(reader, int(b.inputs[number].ReaderBytes))
	}
	b.Peak = b.Peak.Union(Need{Heap: b.Lanes * reader, Streams: b.Lanes})
}
