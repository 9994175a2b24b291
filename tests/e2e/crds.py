"""The custom kinds of the test cluster.

They are Istio's real ones, our Package, and loose ones that accept anything.
"""

import os
from functools import cache
from pathlib import Path

import yaml

from meshhooks.packages.validation.schema import crd_text

ISTIO_KINDS = ("VirtualService", "ServiceEntry", "Gateway", "ProxyConfig", "AuthorizationPolicy")


@cache
def istio(file="istio-crds.yaml"):
    definitions = yaml.load_all(Path(os.environ["ISTIO_CRDS"], file).read_text(), yaml.CSafeLoader)
    return [crd for crd in definitions if crd and crd["spec"]["names"]["kind"] in ISTIO_KINDS]


def package():
    return yaml.load(crd_text(), yaml.CSafeLoader)


def loose(group, version, kind, status=None):
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"type": "object", "properties": {"spec": anything, "status": status or anything}}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{**served, "subresources": {"status": {}}} if status else served],
        },
    }


# Istio's own accepts anything too, and left its releases in 1.24.
ISTIO_OPERATOR = loose("install.istio.io", "v1alpha1", "IstioOperator")
ARGO_ROLLOUT = loose("argoproj.io", "v1alpha1", "Rollout")
MONITORS = [loose("monitoring.coreos.com", "v1", kind) for kind in ("ServiceMonitor", "PodMonitor")]
