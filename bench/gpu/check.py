"""Second step of the GPU check: run it in the folder that `build` made.

Runs the conformance suite, random jobs and whole jobs on every device. Then it times file-to-file
jobs beside PyTorch, CuPy, the processor and cuBLAS on resident matrices. It needs NumPy; a peer
that is not installed is left out. It exits 1 if a device fails, gemmbatch's result is wrong or
the time runs out.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from workloads import WORKLOADS, Failed

HERE = Path(__file__).resolve().parent
PEERS = {"PyTorch": "torch", "CuPy": "cupy"}
# Runs are stopped after this many times what the timed device took, as the exact figure would add little.
PATIENCE = {"cpu": 3, "auto": 5, "PyTorch": 15, "CuPy": 15}
LEAST_PATIENCE = 8  # seconds


class Stopped(Exception):
    """A program ran for longer than the seconds that it was given."""


def run(command, folder, seconds):
    try:
        done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise Stopped from None
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"exit {done.returncode}"]
        raise Failed(lines[-1] if command[0] == sys.executable else "\n".join(lines))
    return done.stdout


def share_cublas():
    """Lets every program find the cuBLAS that pip installed with PyTorch or CuPy, which may be the only one."""
    found = [str(file.parent) for folder in sys.path for file in Path(folder).glob("nvidia/*/lib/libcublas.so.*")]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *found]))


def run_tests(kinds, seconds, quick):
    """Tests the kinds of device all at once, and returns whether they passed."""
    limit, commands = f"-test.timeout={seconds:f}s", []
    jobs = "JobsOfTheExamples" if quick else "Jobs"
    for kind in kinds:
        commands.append([HERE / "tests", "-kit", HERE, f"-test.run=^Test(Devices|{jobs})/^{kind}$", limit])
        if kind != "cpu":
            commands.append([HERE / "random-jobs", "-installed", f"-test.run=^TestRandomJobsOnInstalledDevices/^{kind}$", limit])
    return not any([process.wait() for process in [subprocess.Popen(command) for command in commands]])


class Race:
    """The programs' runs of one workload."""

    def __init__(self, workload, folder, deadline, notes):
        self.workload, self.folder, self.deadline, self.notes = workload, folder, deadline, notes
        self.check = workload.prepare(folder)
        (folder / "job.yaml").write_text(workload.job + "\noutputs: {C: c.npy}\n")
        self.runs = {}  # each program's seconds and output, quickest first
        self.stopped = {}  # the seconds after which a program was stopped
        self.failed = set()

    def best(self, name):
        return self.runs[name][0][0] if name in self.runs else None

    def cell(self, name):
        return self.best(name) or (f">{self.stopped[name]:.3g}" if name in self.stopped else None)

    def time(self, name, command, check=True):
        seconds = self.deadline - time.monotonic()
        if seconds <= 0 or name in self.stopped or name in self.failed:
            return
        if name in PATIENCE and self.best("gemmbatch"):
            seconds = min(seconds, max(PATIENCE[name] * self.best("gemmbatch"), LEAST_PATIENCE))
        (self.folder / "c.npy").unlink(missing_ok=True)
        try:
            start = time.perf_counter()
            output = run(command, self.folder, seconds)
            took = time.perf_counter() - start
            if check:
                self.check(np.load(self.folder / "c.npy", mmap_mode="r"))
            self.runs[name] = sorted(self.runs.get(name, []) + [(took, output)])
        except Stopped:
            self.stopped[name] = seconds
        except Failed as failure:
            self.failed.add(name)
            # A peer that is absent gets one line, not one for each job.
            self.notes[f"{name}: {failure}" if "No module" in str(failure) else f"{name}, {self.workload.name}: {failure}"] = None


def measure(race, device, repeats, share_ends):
    """Returns the workload's row of the table, and whether gemmbatch did it right."""
    w = race.workload
    kind, _, index = device.partition(":")
    index = index or "0"
    own = [HERE / "gemmbatch", "run", "job.yaml", "--force", "--report", "-"] + ["--device-memory", w.device_memory] * bool(w.device_memory)
    programs = {"gemmbatch": own + ["--device", device]}
    for name, module in PEERS.items():
        programs[name] = [sys.executable, HERE / "peer.py", module, f"cuda:{index}" if kind == "cuda" else "cpu", w.task]
    programs.update({name: own + ["--device", name] for name in ("auto", "cpu")})

    for name, command in programs.items():
        race.time(name, command)
    if w.resident and kind == "cuda":
        race.time("cuBLAS", [sys.executable, HERE / "resident.py", index, w.resident, w.m, w.n, w.k], check=False)
    # The peers repeat first, since their first runs compile more.
    for name in [*PEERS, "gemmbatch", "auto", "cpu"] * (repeats - 1):
        if race.best(name) and time.monotonic() + race.best(name) < share_ends:
            race.time(name, programs[name])
    if once := [name for name in programs if len(race.runs.get(name, [])) == 1 < repeats]:
        race.notes[f"{w.name}: there was time for only one run of {', '.join(once)}"] = None

    seconds, tera = race.best("gemmbatch"), 2e-12 * w.m * w.n * w.k * w.repeats
    streaming = seconds and sum(step["seconds"] for step in json.loads(race.runs["gemmbatch"][0][1])["steps"])
    resident = race.best("cuBLAS") and float(race.runs["cuBLAS"][0][1])
    peer = min(filter(None, map(race.best, PEERS)), default=None)
    row = {"job": w.name, "m x n x k": f"{w.m} x {w.n} x {w.k}"}
    row.update({f"{name} s": race.cell(name) for name in programs})
    row["auto took"] = race.best("auto") and json.loads(race.runs["auto"][0][1])["device"]
    row["speed-up"] = seconds and peer and peer / seconds
    row["streaming TFLOP/s"] = streaming and tera / streaming
    row["resident TFLOP/s"] = resident and tera / resident
    row["share"] = streaming and resident and f"{resident / streaming:.0%}"
    return row, not race.failed & {"gemmbatch", "auto", "cpu"}


def print_table(rows):
    def text(value):
        return "-" if value is None else f"{value:.3g}" if isinstance(value, float) else value

    lines = [list(rows[0])] + [[text(value) for value in row.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths)) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="the device to time (cuda); for another kind the peers use the CPU")
    parser.add_argument("--dir", default=".", help="where to put 13 GB of temporary files (here)")
    parser.add_argument("--repeats", type=int, default=2, help="runs of each program, of which the best counts, as far as there is time (2)")
    parser.add_argument("--minutes", type=float, default=7.5, help="when to stop, leaving out what has not been timed (7.5)")
    parser.add_argument("--quick", action="store_true", help="tiny jobs, run once, fewer tests, and only that kind of device: tries the set-up")
    parser.add_argument("--only", default="", metavar="TEXT", help="time only the jobs with this in their name")
    args = parser.parse_args()
    chosen = [w.shrunk() if args.quick else w for w in WORKLOADS if args.only in w.name]
    if not chosen:
        parser.error(f"--only matches none of {[w.name for w in WORKLOADS]}")

    share_cublas()
    deadline = time.monotonic() + 60 * args.minutes
    passed = run_tests([args.device.partition(":")[0]] if args.quick else ["cpu", "cuda", "opencl"], 60 * args.minutes, args.quick)
    rows, notes = [], {}
    for done, workload in enumerate(chosen):
        left = deadline - time.monotonic()
        if left <= 0:
            break
        print(f"timing {workload.name}", file=sys.stderr)
        share_ends = time.monotonic() + left / (len(chosen) - done)
        with tempfile.TemporaryDirectory(dir=args.dir) as folder:
            race = Race(workload, Path(folder).resolve(), deadline, notes)
            row, right = measure(race, args.device, 1 if args.quick else args.repeats, share_ends)
        print(json.dumps(row), file=sys.stderr)  # in case the check is cut short
        rows.append(row)
        passed &= right
    if rows:
        print()
        print_table(rows)
    if not passed:
        verdict = "FAILED"
    elif sum(isinstance(row["gemmbatch s"], float) for row in rows) < len(chosen):
        verdict = "ran out of time: raise --minutes, or choose jobs with --only"
    else:
        verdict = "passed"
    print("", *notes, f"GPU check {verdict}", sep="\n")
    return int(verdict != "passed")


if __name__ == "__main__":
    sys.exit(main())
