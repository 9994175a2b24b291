"""What must hold at the end of a soak."""

from itertools import pairwise

from meshhooks.protocol.bindings import plural_of
from tests.builders import entry, package, service_entry, virtual_service
from tests.e2e.kube import eventually
from tests.e2e.routes import expose, reaches
from tests.e2e.soak import History
from tests.e2e.workloads import completes_once

FOREIGN = "foreign.example"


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


def as_its_owner_wrote_it(item):
    """On the mesh, istiod gives every ServiceEntry an address in its status."""
    volatile = ("resourceVersion", "managedFields")
    meta = {key: value for key, value in item["metadata"].items() if key not in volatile}
    return meta, item["spec"]


class Witness:
    """Watches one soak's namespace from before the churn."""

    def __init__(self, soak):
        self.soak, kube, ns = soak, soak.kube, soak.ns
        self.history = History(ns, "uds.dev/packages", "networking.istio.io/virtualservices")
        lookalikes = (
            virtual_service(ns, "a-tenant-a-red-80-web", FOREIGN, labels={"uds/package": "a"}),
            service_entry(ns, "b-tenant-b-app", FOREIGN, labels={"uds/package": "b"}),
        )
        self.foreign = [kube.create(each) for each in lookalikes]
        # On a slow machine no route of the churn may last long enough to be withdrawn. This does.
        first = reaches(kube, kube.create(package(entry("z-gone"), namespace=ns, name="z")))
        soak.packages["z"] = reaches(kube, expose(kube, first, entry("z-kept")))

    def check(self):
        """Wait for the work to end, and judge all that happened."""
        soak = self.soak
        kube, ns, hooks = soak.kube, soak.ns, soak.hooks
        for each in soak.jobs.values():
            completes_once(kube, each, 400)
        for each in soak.packages.values():
            reaches(kube, each, timeout=180)
        asked = (host for each in soak.packages.values() for host in wanted_hosts(each))
        wanted = sorted([FOREIGN, *asked])

        def nothing_but_the_wanted():
            assert served(kube, ns, "VirtualService") == wanted
            assert served(kube, ns, "ServiceEntry") == wanted
            return True

        eventually(nothing_but_the_wanted)
        eventually(lambda: not kube.all("Pod", ns, "meshhooks.dev/stopping"))
        hooks.sweep()
        writes = hooks.account.writes()
        hooks.sweep()
        removed = removals(self.history.close(), soak.excused)

        soak.counts["left_to_the_collector"] = len(kube.all("VirtualService", ns)) - len(wanted)
        soak.counts.update({f"routes_{why}": len(hosts) for why, hosts in removed.items()})
        print(f"\nsoak: {dict(soak.counts)}, writes: {len(writes)}")
        runs = {token: (soak.runs / token).read_text() for token in soak.tokens}
        assert runs == dict.fromkeys(soak.tokens, "run\n")
        assert removed["lost"] == []
        assert removed["unwanted"]
        self.check_foreign(writes)
        assert hooks.account.writes() == writes

    def check_foreign(self, writes):
        """Our own HTTPRoute may have the name of a foreign VirtualService, so the kind counts."""
        written = {pair for write in writes for pair in pairwise(write.split("?")[0].split("/"))}
        for item in self.foreign:
            now = self.soak.kube.fresh(item)
            assert as_its_owner_wrote_it(now) == as_its_owner_wrote_it(item)
            assert (plural_of(item["kind"]), item["metadata"]["name"]) not in written
