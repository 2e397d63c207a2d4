package need

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

// Command is the import path of the gemmbatch command.
const Command = "github.com/gemmbatch/gemmbatch/cmd/gemmbatch"

// Go runs the go command in a folder, with those variables added to the environment, and returns what it prints.
func Go(t testing.TB, dir string, env []string, args ...string) string {
	t.Helper()
	Sources(t)
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v go %s: %v\n%s", env, strings.Join(args, " "), err, output)
	}
	return string(output)
}

// NEON runs go test for arm64 in an emulator, and returns what it prints.
func NEON(t testing.TB, dir string, args ...string) string {
	t.Helper()
	if runtime.GOARCH == "arm64" {
		t.Skip("the other tests run NEON here")
	}
	return Go(t, dir, []string{"CGO_ENABLED=0", "GOOS=linux", "GOARCH=arm64"},
		append([]string{"test", "-v", "-vet=off", "-exec", Program(t, "qemu", "qemu-aarch64")}, args...)...)
}

// Building is the command that puts a package's program at a path. It goes through go run,
// which keeps what it links: go build would link again for each package's tests.
func Building(path, mainPackage string) *exec.Cmd {
	return exec.Command("go", "run", "-buildvcs=false", "-exec", "cp", mainPackage, path)
}

// Build runs Building, with those variables added to the environment.
func Build(path, mainPackage string, env ...string) error {
	build := Building(path, mainPackage)
	build.Env = append(os.Environ(), env...)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", mainPackage, err, output)
	}
	return nil
}
