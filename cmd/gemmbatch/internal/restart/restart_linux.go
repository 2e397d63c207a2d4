package restart

// With no more imports than these, init runs ahead of nearly every other package's.
import (
	"strconv"
	"syscall"
)

// stackVariable tells the second start what the stack's limit was in the first.
const stackVariable = "GEMMBATCH_RESTARTED_STACK"

// threadStack is what glibc itself gives under ulimit -s unlimited, so drivers live with
// it. Package ulimit counts on it.
const threadStack = 2 << 20

const unlimited = ^uint64(0)

func init() {
	if limit(syscall.RLIMIT_AS).Cur == unlimited && limit(syscall.RLIMIT_DATA).Cur == unlimited {
		return
	}
	stack := limit(syscall.RLIMIT_STACK)
	if before, restarted := syscall.Getenv(stackVariable); restarted {
		stack.Cur, _ = strconv.ParseUint(before, 10, 64)
	} else {
		restart(stack)
	}
	// Programs that this one starts inherit the limit, and sbatch passes it on to jobs.
	_ = syscall.Setrlimit(syscall.RLIMIT_STACK, &stack)
	_ = syscall.Unsetenv(stackVariable)
}

func limit(resource int) (l syscall.Rlimit) {
	_ = syscall.Getrlimit(resource, &l) // fails only for an unknown resource
	return l
}

// restart returns only if it fails. The program then carries on with less room.
func restart(stack syscall.Rlimit) {
	// Running the link itself would rename the process to "exe".
	path := make([]byte, syscall.PathMax)
	length, err := syscall.Readlink("/proc/self/exe", path)
	arguments := commandLine()
	if err != nil || len(arguments) == 0 {
		return
	}
	_ = syscall.Setenv("MALLOC_ARENA_MAX", "1")
	_ = syscall.Setenv(stackVariable, strconv.FormatUint(stack.Cur, 10))
	stack.Cur = min(stack.Cur, threadStack)
	_ = syscall.Setrlimit(syscall.RLIMIT_STACK, &stack)
	_ = syscall.Exec(string(path[:length]), arguments, syscall.Environ())
}

// commandLine is the arguments as the kernel got them. Unlike os.Args, they go with
// /proc/self/exe also when the program was started through the dynamic loader.
func commandLine() (arguments []string) {
	fd, err := syscall.Open("/proc/self/cmdline", syscall.O_RDONLY, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	var word []byte
	for chunk := make([]byte, 4096); ; {
		n, err := syscall.Read(fd, chunk)
		if err != nil {
			return nil
		} else if n == 0 {
			return arguments
		}
		for _, b := range chunk[:n] {
			if b == 0 {
				arguments, word = append(arguments, string(word)), nil
			} else {
				word = append(word, b)
			}
		}
	}
}
