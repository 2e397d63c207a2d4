package need

import (
	"fmt"
	"os"
	"os/exec"
)

// Command is the import path of the gemmbatch command.
const Command = "github.com/gemmbatch/gemmbatch/cmd/gemmbatch"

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
