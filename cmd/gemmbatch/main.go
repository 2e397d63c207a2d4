// Command gemmbatch runs matrix jobs that do not fit in memory, from file to file.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	_ "github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/restart"
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/cuda"
	"github.com/gemmbatch/gemmbatch/compute/opencl"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow"
	"github.com/gemmbatch/gemmbatch/io/csv"
	"github.com/gemmbatch/gemmbatch/io/npy"
	"github.com/gemmbatch/gemmbatch/io/parquet"
	"github.com/gemmbatch/gemmbatch/io/plink"
	"github.com/gemmbatch/gemmbatch/io/safetensors"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/io/vectors"
	"github.com/gemmbatch/gemmbatch/pipeline/ulimit"
)

var (
	backends = []compute.Backend{cpu.Backend{}, cuda.Backend{}, opencl.Backend{}}
	// The first format to recognise a file reads it. A vector set can start with any bytes, and the
	// counts and calls of other formats can look like an old Arrow stream.
	formats       = []matio.Format{npy.NPY{}, npy.NPZ{}, vectors.Format{}, plink.Format{}, safetensors.Format{}, arrow.IPC{}, parquet.Parquet{}, csv.Format{}}
	encoders      = append([]matio.Encoder{npy.NPY{}, arrow.IPC{}}, vectors.Encoders()...)
	tableEncoders = []table.Encoder{arrow.IPC{}, parquet.Parquet{}, csv.Format{}}
)

func commands() []*cli.Command {
	return []*cli.Command{
		runCommand(),
		evalCommand(),
		planCommand(),
		infoCommand(),
		devicesCommand(),
		submitCommand(),
		workerCommand(),
	}
}

func main() {
	if err := execute(os.Args[1:]); err != nil {
		exit(err)
	}
}

func execute(words []string) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v\n  this is a fault in gemmbatch %s; please report it", fault, version())
		}
	}()
	if err := ulimit.Confine(); err != nil {
		return refused(err)
	}
	return program().Run(words, os.Stdout, os.Stderr)
}

func program() cmdline.Program {
	return cmdline.Program{
		Name: "gemmbatch", Usage: "runs matrix jobs that do not fit in memory, from file to file.",
		Version: version(), Commands: commands(), Signed: "eval",
		Advice: map[string]string{
			"run --dry-run": "gemmbatch plan shows what a job would do",
			"run --json":    "--report - prints a line of JSON per job",
			"run -o":        "outputs are named in the job file; eval takes -o",

			"submit --partition": toSbatch, "submit -p": toSbatch, "submit --account": toSbatch, "submit --time": toSbatch,
			"submit --cpus-per-task": toSbatch, "submit -c": toSbatch, "submit --gres": toSbatch, "submit --mem": toSbatch,
		},
		Description: `Examples:
  gemmbatch eval 'A @ B.T' A=a.npy B=b.arrow -o c.npy
  gemmbatch plan job.yaml
  gemmbatch run job.yaml --memory 2GiB

It reads Parquet, Arrow, CSV, NPY, NPZ, safetensors, vector sets (.fbin,
.fvecs and their kin), PLINK .bed and raw files.

Exit status:
  0  done, or up to date        75        another run holds an output
  1  failed, or a check did     130, 143  stopped by SIGINT, SIGTERM
  2  bad usage, job or input`,
	}
}

// version is the tag or commit that the Go tool built this program from.
func version() string {
	module := "(unknown)"
	if build, ok := debug.ReadBuildInfo(); ok {
		module = build.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", module, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
