"""The model of traffic against `plan`, on Packages that each call the next."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import Bench
from benchmarks.report import within
from tests.unit import policies, traffic


def reach(folder: Path, count: int = 1000) -> Iterator[str]:
    bench = Bench(folder)
    (folder / "MESHHOOKS_CONFIG").write_text(json.dumps({"packages": policies.ON}))
    command = [bench.python, "-c", "from meshhooks.cli.main import main; exit(main())"]
    files = _files(folder, count, 8080)
    asking = [*command, "reach", "team-0/web", "team-1/web:8080", files]
    ours, plan = bench.costs(asking, [*command, "plan", files], rounds=3)
    yield within(f"`reach` on {count:,} Packages", ours.seconds, "`plan`", plan.seconds, 1.5)

    small, large = (
        bench.cpu([*command, "plan", _files(folder, n, 9090), "--base", _files(folder, n, 8080)])
        for n in (count, 10 * count)
    )
    work = f"`plan --base` on {10 * count:,} Packages: processor time"
    yield within(work, large, f"on {count:,}", small, 12)


def _files(folder: Path, count: int, first_port: int) -> str:
    """The first Package admits its caller on a port of its own, which makes a change."""
    objects = []
    for n in range(count):
        home, port = f"team-{n}", 8080 if n else first_port
        allow = (
            policies.ingress(remoteNamespace=f"team-{(n - 1) % count}", port=port),
            policies.egress(remoteNamespace=f"team-{(n + 1) % count}", port=8080),
        )
        package = policies.package(*allow, namespace=home)
        package["metadata"] = {"namespace": home, "name": "web"}
        objects += [package, traffic.namespace(home), traffic.deployment(home, "web")]
    file = folder / f"{count}-{first_port}.json"
    file.write_text(json.dumps(objects))
    return str(file)
