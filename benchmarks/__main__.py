"""`make bench [ARGS="burst idle"]`: each figure beside its baseline.

docs/reference/performance.md has the method.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import busy, cluster, mesh, processes, reach, tenants
from benchmarks.report import MissingProgramError

BENCHMARKS = {
    "idle": processes.idle,
    "converged": processes.converged,
    "dump": processes.dump,
    "scale": processes.scale,
    "reach": reach.reach,
    "greedy": tenants.offline,
    "resting": cluster.resting,
    "burst": cluster.burst,
    "single": cluster.single,
    "packages": cluster.packages,
    "proxy": mesh.proxy,
    "busy": busy.busy,
    # Last, since their objects stay.
    "flood": tenants.on_a_cluster,
    "crowded": cluster.crowded,
    "policies": cluster.packages_with_policies,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark {', '.join(unknown)}: choose among {', '.join(BENCHMARKS)}")
    print("| Work | Measured | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    for name in names or BENCHMARKS:
        with TemporaryDirectory() as folder:
            try:
                for row in BENCHMARKS[name](Path(folder)):
                    print(row, flush=True)
            except MissingProgramError as error:
                print(f"| {name} | not measured: {error} | | | |")


main(sys.argv[1:])
