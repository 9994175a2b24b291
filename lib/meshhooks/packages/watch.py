"""What expose_packages watches. It needs every route, since any of them may hold a host."""

from meshhooks.engine import children
from meshhooks.packages import model, references
from meshhooks.packages.features import FEATURES
from meshhooks.packages.settings import Settings
from meshhooks.protocol.bindings import Binding, read_jq

_CHILD_ANNOTATIONS = [
    *(children.KEY, model.GUEST, children.STORED_AS, children.FEATURE),
    *(model.SHARE_WITH, model.TAKE_OVER),
]


def bindings(settings: Settings) -> list[Binding]:
    package = read_jq(
        __file__, "package.jq", annotation_names=[model.PAUSED, model.RELEASE, model.SHARE_WITH]
    )
    child = read_jq(
        __file__,
        "child.jq",
        label_names=[model.NAME_LABEL, model.GENERATION_LABEL, model.MARK_LABEL],
        annotation_names=_CHILD_ANNOTATIONS,
        mark=model.MARK_LABEL,
        take_over=model.TAKE_OVER,
    )
    owned = [
        Binding(
            feature.snapshot,
            feature.api_version,
            feature.kind,
            child,
            optional=True,
            older_versions=feature.older_versions,
        )
        for feature in FEATURES
    ]
    packages = Binding("packages", model.PACKAGE_API, "Package", package, optional=True)
    return [packages, *owned, *references.BINDINGS]
