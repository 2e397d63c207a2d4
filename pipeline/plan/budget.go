package plan

import (
	"cmp"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/io/direct"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

const (
	// programBytes is the resident size of the executable and its libraries.
	programBytes = 19 << 20
	// runtimeBytes is the heap that the Go runtime takes, with room for garbage,
	// and termBytes what the job and the plan take for each term.
	runtimeBytes, termBytes = 5 << 20, 4 << 10
	// untouchedBytes is what the runtime counts against its limit but never touches.
	untouchedBytes = 3 << 20
	// workerBytes is the heap that a worker needs for plain files.
	workerBytes = 1 << 20
	// mostInCrew bounds the workers that load or store the tiles of one product,
	// and those that feed a GPU.
	mostInCrew = 16
	// deviceAlign is the alignment of everything in the arenas.
	deviceAlign = 256
)

// budget divides the limits among the parts of a run.
type budget struct {
	Limits
	// threads multiply. A sweep has up to lanes workers, and a tiled product one
	// crew that loads and one that stores.
	threads, lanes, crew int
	// files is the heap that lasts the whole run, most of it for open files.
	files int64
	// room is for the arena, the streams and the workers' heap. Of it, the arena may
	// take arena, and of that the intermediates may take values.
	room, arena, values int
	device              int
	shares              shares
	direct              direct.Size
}

// shares is the part of the room that the arena may take, and the part of that for intermediates.
type shares struct {
	arena, values float64
	// stepwise stores long expressions bit by bit, so that few inputs are read at once.
	stepwise bool
}

// need is the memory that a pass takes.
type need struct {
	arena, heap, device int
	// streams is the number of one-thread streams, and team is set for a stream of all threads.
	streams int
	team    bool
}

func (n need) union(m need) need {
	return need{max(n.arena, m.arena), max(n.heap, m.heap), max(n.device, m.device), max(n.streams, m.streams), n.team || m.team}
}

func (j job) newBudget(limits Limits, shares shares) budget {
	b := budget{Limits: limits}
	b.Shards = max(b.Shards, 1)
	for _, h := range j.inputs {
		b.files += h.SourceBytes
	}
	free := limits.Memory - programBytes - runtimeBytes - b.files
	// Threads get at most half of the memory, or they would starve the tiles.
	b.threads = int(max(1, min(int64(limits.Threads), free/2/(2*limits.Device.ThreadBytes+2*workerBytes))))
	largest := 0.0
	for _, out := range j.graph.Outputs {
		largest = max(largest, float64(out.Node.Rows)*float64(out.Node.Cols)*float64(out.DType.Size()))
	}
	if largest >= direct.LeastFile {
		b.direct = direct.SizeFor(b.threads, int64(min(float64(free)/16, largest/32)))
		free -= int64(b.direct.Bytes())
	}
	b.lanes, b.crew = b.threads, min(b.threads, mostInCrew)
	if !limits.Device.Shared {
		// Copies hide behind products only if several workers take turns.
		b.lanes, b.crew = max(3, b.crew), max(2, b.crew/2)
		b.device = int(deviceRoom(limits))
	}
	b.room, b.shares = int(free), shares
	b.divide(need{streams: b.streams(), team: true})
	return b
}

// divide sizes the arena so that those streams fit beside it.
func (b *budget) divide(streams need) {
	b.arena = int(b.shares.arena * float64(b.room-int(b.streamBytes(streams))-b.lanes*workerBytes))
	if b.Arena > 0 {
		b.arena = min(b.arena, b.Arena)
	}
	b.values = int(b.shares.values * float64(b.arena))
}

// fitTo allows for the size of the job, and for the streams that it can use.
func (b *budget) fitTo(terms []*term.Term) {
	b.files, b.room = b.files+int64(len(terms)*termBytes), b.room-len(terms)*termBytes
	products := 0
	for _, t := range terms {
		if t.Op == term.Product {
			products++
		}
	}
	// One product is either swept or tiled.
	streams := need{team: products > 0}
	if products > 1 || !b.Device.Shared {
		streams.streams = b.streams()
	}
	b.divide(streams)
}

// streams is the most one-thread streams that a run makes.
func (b *budget) streams() int {
	if b.Device.Shared {
		return b.lanes
	}
	return max(b.lanes, 2*b.crew)
}

func deviceRoom(limits Limits) int64 {
	room := limits.Device.Memory / 10 * 9
	if limits.DeviceMemory > 0 {
		room = min(limits.DeviceMemory, room)
	}
	return min(room, limits.Device.MaxAlloc)
}

func (b *budget) streamBytes(n need) int64 {
	bytes := int64(n.streams) * b.Device.ThreadBytes
	if n.team {
		bytes += b.Device.StreamBytes + int64(b.threads)*b.Device.ThreadBytes
	}
	return bytes
}

// spare is the room that is left for the arena beside the rest of n.
func (b *budget) spare(n need) int { return b.room - n.heap - int(b.streamBytes(n)) }

// holds reports whether a run can have that much memory in use.
func (b *budget) holds(n need) bool {
	return n.arena <= b.arena && n.arena <= b.spare(n) && n.device <= b.device
}

func (b *budget) heapBytes(n need) int64 { return runtimeBytes + b.files + int64(n.heap) }

func (b *budget) memoryBytes(n need) int64 {
	return programBytes + b.heapBytes(n) + b.streamBytes(n) + int64(n.arena+b.direct.Bytes())
}

// shelf hands out offsets in an arena. Its value is the bytes taken so far.
type shelf int

func (s *shelf) take(bytes int) (offset int) {
	const absurd = 1 << 56 // keeps sums of impossible sizes from wrapping
	offset = int(*s)
	*s = shelf(min(absurd, offset+round.Up(min(bytes, absurd), deviceAlign)))
	return offset
}

// shelves is the memory of the host and of the device.
type shelves struct {
	host, device shelf
	shared       bool
}

// tiles is where the device keeps what it multiplies.
func (s *shelves) tiles() *shelf {
	if s.shared {
		return &s.host
	}
	return &s.device
}

func (b *budget) shelves() shelves { return shelves{shared: b.Device.Shared} }

// blockDepth is the device's own, or a usual one.
func (b *budget) blockDepth() int { return cmp.Or(b.Device.BlockDepth, 528) }

// lineAlign is the multiple of bytes that a tile's lines take.
func (b *budget) lineAlign() int {
	if b.Device.Shared {
		return 1
	}
	return compute.TileAlign
}
