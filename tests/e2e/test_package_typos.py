"""A typo reaches the hook through our CRD, and changes no route."""

from tests.builders import entry, package, prefix
from tests.e2e.kube import ref_of
from tests.e2e.routes import changes, condition, reaches
from tests.typo_cases import TYPOS as EVERY_TYPO

# The CRD itself refuses an unknown key there, as test_package_sections.py shows.
TYPOS = [each for each in EVERY_TYPO if not each[1].startswith("spec.network.serviceMesh.")]


def replace(kube, item, body):
    """Send a new body as it is, as Helm does: with no check of its keys on either side."""
    now = kube.fresh(item)
    whole = {key: now[key] for key in ("apiVersion", "kind", "metadata")} | body
    return kube.api.request("PUT", kube.api.path(ref_of(item)), whole, fieldValidation="Ignore")


def test_a_typo_makes_a_package_invalid_and_keeps_its_routes(kube, ns, start):
    start("expose_packages")
    webs = [
        kube.create(package(entry(f"h{n}", advancedHTTP=prefix("/a")), namespace=ns, name=f"p{n}"))
        for n in range(len(TYPOS))
    ]
    for web in webs:
        reaches(kube, web)

    with changes(kube, ns) as seen:
        for web, (body, _) in zip(webs, TYPOS, strict=True):
            replace(kube, web, body)
        for web, (_, start_of_message) in zip(webs, TYPOS, strict=True):
            assert start_of_message in condition(reaches(kube, web, "InvalidPackage"))["message"]
    assert seen == []
    assert len(kube.all("VirtualService", ns)) == len(TYPOS)


def test_header_conditions_reach_the_route_and_an_unrelated_key_is_a_warning(kube, ns, start):
    start("expose_packages")
    match = [{"headers": {"x-canary": {"exact": "1"}}, "withoutHeaders": {"x-stable": {}}}]
    web = kube.create(package(entry(advancedHTTP={"match": match}, team="a"), namespace=ns))

    web = reaches(kube, web)
    [route] = kube.all("VirtualService", ns)
    assert route["spec"]["http"][0]["match"] == match
    assert "expose[0].team" in condition(web, "FullyHandled")["message"]
