"""The watches on what a route refers to: its Gateway, and the Service behind it.

They only feed checks, so the hook works where it may not read them.
"""

from meshhooks import Binding
from meshhooks.packages import model
from meshhooks.provisional import read_jq

GATEWAYS = Binding(
    "gateways",
    model.ISTIO_API,
    "Gateway",
    read_jq(__file__, "gateway.jq"),
    optional=True,
    older_versions=(f"{model.ISTIO_API}beta1",),
    skippable=True,
    unknown_in_files=True,
)


def services(*, for_policies: bool) -> Binding:
    """Watch Services. Policies also need their selectors and target ports."""
    program = read_jq(__file__, "service.jq")
    if for_policies:
        program += read_jq(__file__, "policies/service.jq")
    return Binding("services", "v1", "Service", program, skippable=True, unknown_in_files=True)
