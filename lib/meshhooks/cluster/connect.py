"""Which credentials a process uses."""

import os

from meshhooks.cluster.credentials import Credentials, of_service_account
from meshhooks.errors import InputError


def of_runtime() -> Credentials:
    """Connect as shell-operator does, and never by the user's default kubeconfig."""
    if path := os.environ.get("KUBE_CONFIG"):
        return of_kubeconfig(path, os.environ.get("KUBE_CONTEXT"))
    return of_service_account()


def of_kubeconfig(paths: str, context: str | None) -> Credentials:
    """Connect as kubectl would. `paths` is a list, as in $KUBECONFIG."""
    from meshhooks.cluster import kubeconfig, login

    kubeconfig.require_names(paths)
    try:
        found = login.credentials(*kubeconfig.select(paths, context))
        found.authorization()  # a login that prompts or fails does so now, outside any deadline
    except InputError as error:
        raise InputError(f"cannot use the kubeconfig {paths}: {error}") from None
    return found
