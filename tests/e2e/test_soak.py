"""Jobs and Packages under every fault at once. `make soak` runs it for longer."""

import os
import time
from collections import Counter

from tests.builders import entry, package, service_entry, virtual_service
from tests.e2e.kube import eventually
from tests.e2e.routes import expose, reaches
from tests.e2e.soak import History, Soak
from tests.e2e.workloads import completes_once

SECONDS, SEED = int(os.environ.get("SOAK_SECONDS", "0")), int(os.environ.get("SOAK_SEED", "1"))
STEPS_IN_A_ROUND = 7


def wanted_hosts(package):
    return {f"{each['host']}.uds.dev" for each in package["spec"]["network"]["expose"]}


def served(kube, ns, kind):
    """The objects, less what a deleted Package left behind.

    That is the garbage collector's, and may outlast its back-off.
    """
    living = {None, *(package["metadata"]["uid"] for package in kube.all("Package", ns))}
    owned = [
        (item["metadata"].get("ownerReferences", [{}])[0].get("uid"), item)
        for item in kube.all(kind, ns)
    ]
    return sorted(
        host for owner, item in owned if owner in living for host in item["spec"]["hosts"]
    )


def removals(changes, excused):
    """The hosts that lost their last route, by why, replayed change by change."""
    packages, routes, since, found = {}, {}, {}, {"unwanted": [], "crossed": [], "lost": []}
    for before, after in changes:
        meta = (item := after or before)["metadata"]
        if item["kind"] == "Package":
            packages[meta["uid"]], earlier = after, since.get(meta["uid"], {})
            since[meta["uid"]] = {
                host: earlier.get(host, meta["generation"]) for host in wanted_hosts(item) if after
            }
            continue
        routes[meta["uid"]] = after
        if before and meta["uid"] not in excused:
            left = {host for route in routes.values() if route for host in route["spec"]["hosts"]}
            owner = before["metadata"]["labels"].get("meshhooks.dev/package-uid")
            for host in set(before["spec"]["hosts"]) - left:
                found[
                    why_removed(before, packages.get(owner), since.get(owner, {}).get(host))
                ].append(host)
    return found


def why_removed(route, package, wanted_since):
    """A host that is dropped and asked for again can cross with its delete.

    No precondition spans two objects.
    """
    if not wanted_since:
        return "unwanted"
    written, seen = int(route["metadata"]["labels"]["uds/generation"]), package.get("status", {})
    return "crossed" if max(written, seen.get("observedGeneration", 0)) < wanted_since else "lost"


def test_soak(kube, ns, start, create, webhooks, tmp_path):
    history = History(ns, "uds.dev/packages", "networking.istio.io/virtualservices")
    foreign = [
        kube.create(
            virtual_service(
                ns, "a-tenant-a-red-80-web", "foreign.example", labels={"uds/package": "a"}
            )
        ),
        kube.create(
            service_entry(ns, "b-tenant-b-app", "foreign.example", labels={"uds/package": "b"})
        ),
    ]
    # Enough attempts to outlast any fault, and soon enough after one another for a short soak.
    hooks = start(
        "stop_sidecars",
        "expose_packages",
        settings={"sidecars": {"retrySeconds": 3, "flushSeconds": 10}},
    )
    (runs := tmp_path / "runs").mkdir()
    soak = Soak(kube, ns, hooks, runs, SEED)
    create(webhooks.configuration(soak.admit, ns, "virtualservices", "serviceentries"))

    # On a slow machine no route of the churn may last long enough to be withdrawn. This one does.
    served_first = reaches(kube, kube.create(package(entry("z-gone"), namespace=ns, name="z")))
    soak.packages["z"] = reaches(kube, expose(kube, served_first, entry("z-kept")))

    end, faults = time.monotonic() + SECONDS, Counter()
    for step, fault in enumerate(soak.faults()):
        if step and step % STEPS_IN_A_ROUND == 0 and time.monotonic() > end:
            break
        for _ in range(5):
            soak.churn()
            time.sleep(0.6)  # the pace of the load, not a wait for anything
        fault()
        faults[fault.__name__] += 1

    for each in soak.jobs.values():
        completes_once(kube, each, 400)
    for each in soak.packages.values():
        reaches(kube, each, timeout=180)
    wanted = sorted(
        [
            "foreign.example",
            *(host for each in soak.packages.values() for host in wanted_hosts(each)),
        ]
    )

    def nothing_but_the_wanted():
        assert served(kube, ns, "VirtualService") == wanted
        assert served(kube, ns, "ServiceEntry") == wanted
        return True

    eventually(nothing_but_the_wanted)
    eventually(lambda: not kube.all("Pod", ns, "meshhooks.dev/stopping"))
    hooks.sweep()
    writes = hooks.account.writes()
    hooks.sweep()
    removed = removals(history.close(), soak.excused)

    soak.counts["left_to_the_collector"] = len(kube.all("VirtualService", ns)) - len(wanted)
    soak.counts.update(
        {f"routes_{why}": len(hosts) for why, hosts in removed.items()}, writes=len(writes)
    )
    print(f"\nsoak: {dict(soak.counts)}, {dict(faults)}")
    assert {token: (runs / token).read_text() for token in soak.tokens} == dict.fromkeys(
        soak.tokens, "run\n"
    )
    assert (removed["lost"], bool(removed["unwanted"])) == ([], True)
    assert [kube.fresh(item) for item in foreign] == foreign
    assert hooks.account.writes() == writes
