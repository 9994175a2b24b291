"""What expose_packages watches. Each feature says what it needs."""

import json

from meshhooks import Binding, filters
from meshhooks.packages import model, monitors
from meshhooks.packages.egress import watch as for_egress
from meshhooks.packages.login import watch as for_logins
from meshhooks.packages.policies import surroundings as for_policies
from meshhooks.packages.routes import watch as for_routes
from meshhooks.packages.settings import Settings, egress_namespaces


def bindings(settings: Settings) -> list[Binding]:
    has_policies = settings["policies"]["enabled"]
    return [
        _packages(settings),
        *for_routes.owned(settings),
        *for_policies.owned(settings["policies"]),
        *monitors.bindings(settings["monitors"]),
        *for_routes.surroundings(settings),
        *for_logins.bindings(settings),
        services(for_policies.services() if has_policies else ""),
        *(for_policies.surroundings(settings["policies"]) if has_policies else ()),
        *for_egress.bindings(settings["egress"]),
    ]


def services(more: str = "") -> Binding:
    """Watch Services, with `more` added to the filter."""
    program = filters.read(__file__, "service.jq") + more
    return Binding("services", "v1", "Service", program, unknown_in_files=True)


def _packages(settings: Settings) -> Binding:
    has_policies = settings["policies"]["enabled"] or bool(egress_namespaces(settings))
    marks = [model.PAUSED, model.RELEASE, model.SHARE_WITH]
    program = filters.read(
        __file__, "package.jq", annotation_names=marks, finalizer_name=model.FINALIZER
    )
    if has_policies or settings["monitors"]["enabled"]:
        program = f"def with_policies: {json.dumps(has_policies)};\n{program}"
        program += filters.read(__file__, "sections.jq")
    writes = "status", "patch", "event"
    return Binding("packages", model.PACKAGE_API, "Package", program, optional=True, writes=writes)
