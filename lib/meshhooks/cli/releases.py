"""Installed releases of the chart, found by label."""

from typing import NamedTuple

from meshhooks.cluster.api import Api
from meshhooks.protocol.objects import Json, Ref, dig

_SELECTOR = "app.kubernetes.io/name=meshhooks"


class Release(NamedTuple):
    ref: Ref
    wanted: int
    ready: int
    account: str
    settings: Ref  # its ConfigMap

    @classmethod
    def of(cls, deployment: Json) -> "Release":
        ref = Ref.of("apps/v1", "Deployment", deployment["metadata"])
        pod = deployment["spec"]["template"]["spec"]
        names = [
            dig(volume, "configMap", "name")
            for volume in pod.get("volumes", ())
            if volume["name"] == "settings"
        ]
        return cls(
            ref,
            deployment["spec"].get("replicas", 1),
            dig(deployment, "status", "readyReplicas") or 0,
            pod.get("serviceAccountName", "default"),
            Ref("v1", "ConfigMap", ref.namespace, next(filter(None, names), ref.name)),
        )


def find(api: Api, namespace: str = "") -> list[Release]:
    return [
        Release.of(item)
        for item in api.items("apps/v1", "Deployment", namespace, labelSelector=_SELECTOR)
    ]
