"""The rules that say what is stuck and which pods to restart, and the two bindings of each."""

from typing import Required, TypedDict

from meshhooks import Binding, HookSettings, InputError, entries, expressions, filters, selectors

HISTORY_ANNOTATION = "meshhooks.dev/punches"


class Pairing(TypedDict, total=False):
    resource: Required[str]
    podLabel: str
    podEnv: str
    emptyServesAll: bool


class Rule(TypedDict, total=False):
    enabled: bool
    apiVersion: str
    kind: str
    plural: str
    namespace: str
    stuck: str
    ignore: str
    podNamespace: str
    podLabels: dict[str, str]
    pairing: Pairing
    minAgeSeconds: int


class Settings(HookSettings):
    """The `punch` section, as the schema describes it."""

    backOffSeconds: int
    recoverySeconds: int
    rules: dict[str, Rule]


_PILOT = "status.componentStatus.Pilot"
_ISTIO: Rule = {
    "apiVersion": "install.istio.io/v1alpha1",
    "kind": "IstioOperator",
    "plural": "istiooperators",
    "stuck": (
        f"{_PILOT}.status == 'ERROR' && contains({_PILOT}.error || '', 'failed calling webhook')"
    ),
    "ignore": (
        "metadata.annotations.\"install.istio.io/ignoreReconcile\" == 'true' "
        "|| spec.profile == 'ambient'"
    ),
}
BUILT_IN: dict[str, Rule] = {
    "deckhouse": {
        **_ISTIO,
        "namespace": "d8-istio",
        "podNamespace": "d8-istio",
        "podLabels": {"app": "operator"},
        "pairing": {"resource": "spec.revision", "podLabel": "revision"},
    },
    "upstream": {
        **_ISTIO,
        "namespace": "istio-system",
        "podNamespace": "istio-operator",
        "podLabels": {"name": "istio-operator"},
        "pairing": {"resource": "spec.revision", "podEnv": "REVISION", "emptyServesAll": True},
    },
}


def rules(settings: Settings) -> dict[str, Rule]:
    required = ("apiVersion", "kind", "stuck", "podNamespace", "podLabels")
    return entries(BUILT_IN, settings["rules"], "punch.rules", required)


def bindings(settings: Settings) -> list[Binding]:
    return [binding for name, rule in rules(settings).items() for binding in _bindings(name, rule)]


def _bindings(name: str, rule: Rule) -> tuple[Binding, Binding]:
    pairing = rule.get("pairing")
    if pairing and ("podLabel" in pairing) == ("podEnv" in pairing):
        raise InputError(f"punch.rules.{name}.pairing needs one of `podLabel` and `podEnv`")
    conditions = rule["stuck"], rule.get("ignore"), pairing["resource"] if pairing else None
    read = expressions.paths(*filter(None, conditions))
    resources = Binding(
        f"{name}/resources",
        rule["apiVersion"],
        rule["kind"],
        filters.read(__file__, "resource.jq", read=read, history=HISTORY_ANNOTATION),
        namespaces=(rule["namespace"],) if "namespace" in rule else (),
        optional=True,
        writes=("patch", "event"),
        plural=rule.get("plural", ""),
    )
    pods = Binding(
        f"{name}/pods",
        "v1",
        "Pod",
        filters.read(__file__, "operator.jq", pairing=pairing or {}),
        selectors.parse({"matchLabels": rule["podLabels"]}),
        (rule["podNamespace"],),
        writes=("delete",),
    )
    return resources, pods
