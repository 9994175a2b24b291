"""What expose_packages watches.

It needs every route in the cluster, since any of them may hold a host.
"""

from meshhooks.packages import model, references
from meshhooks.packages.settings import Settings
from meshhooks.protocol.bindings import Binding, read_jq

SNAPSHOTS = {model.VIRTUAL_SERVICE: "virtualservices", model.SERVICE_ENTRY: "serviceentries"}


def bindings(settings: Settings) -> list[Binding]:
    package = read_jq(
        __file__, "package.jq", annotation_names=[model.PAUSED, model.RELEASE, model.SHARE_WITH]
    )
    routing = read_jq(
        __file__,
        "routing.jq",
        label_names=[model.NAME_LABEL, model.GENERATION_LABEL, model.MARK_LABEL],
        annotation_names=[
            model.SERVES,
            model.GUEST,
            model.STORED_AS,
            model.SHARE_WITH,
            model.TAKE_OVER,
        ],
        mark=model.MARK_LABEL,
        take_over=model.TAKE_OVER,
    )
    older = (f"{model.ISTIO_API}beta1",)
    return [
        Binding("packages", model.PACKAGE_API, "Package", package, optional=True),
        *(
            Binding(name, model.ISTIO_API, kind, routing, optional=True, older_versions=older)
            for kind, name in SNAPSHOTS.items()
        ),
        *references.BINDINGS,
    ]
