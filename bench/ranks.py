"""Times bundle_adjust_mpi beside bundle_adjust, and prints a JSON line for each number of ranks.

usage: ranks.py BUILD RANKS,... [BUNDLE_ADJUST'S ARGUMENT...]
"""

import json
import re
import statistics
import subprocess
import sys
from typing import Any

WITH_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], close_fds=False); "
    "print('peak', resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)


def run(build: str, ranks: int, arguments: list[str]) -> dict[str, Any]:
    """Without MPI for 0 ranks."""
    start = ["mpirun", "-n", str(ranks), "--bind-to", "none"] if ranks else []
    program = f"{build}/bundle_adjust{'_mpi' if ranks else ''}"
    command = [*start, sys.executable, "-c", WITH_PEAK, program, *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    host = max(map(int, re.findall(r"peak (\d+)", done.stderr)))
    return {**json.loads(done.stdout), "host_mib": host / 1024}


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    counts = [0, *map(int, sys.argv[2].split(","))]
    rounds = [[run(sys.argv[1], ranks, sys.argv[3:]) for ranks in counts] for _ in range(5)]
    for ranks, runs in zip(counts, zip(*rounds, strict=True), strict=True):
        row = {
            "ranks": ranks,
            "device": runs[0]["device"],
            "seconds": statistics.median(r["total_seconds"] for r in runs),
            "steps": len(runs[0]["steps"]) - 1,
            "iterations": sum(step["linear_iterations"] for step in runs[0]["steps"]),
            "host_mib": max(r["host_mib"] for r in runs),
            "pool_mib": runs[0]["peak_bytes"] / 2**20,
        }
        print(json.dumps(row))


if __name__ == "__main__":
    main()
