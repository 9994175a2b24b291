"""Makers of namespaces, accounts and drivers, which remove what they made when they close."""

import itertools
import os
from contextlib import contextmanager

from meshhooks.cli import rights
from meshhooks.previews.hooks import HOOKS
from meshhooks.sdk.settings import merged
from tests.builders import manifest
from tests.e2e.accounts import Account
from tests.e2e.drivers import RepeatedApply, Runtime
from tests.e2e.kube import eventually

_numbers = itertools.count(os.getpid() % 1000 * 1000)

EVERY_2_SECONDS = {"schedule": "*/2 * * * * *"}
QUICK = {
    "sidecars": {**EVERY_2_SECONDS, "retrySeconds": 6},
    "punch": {
        **EVERY_2_SECONDS,
        "rules": {"deckhouse": {"minAgeSeconds": 0}, "upstream": {"minAgeSeconds": 0}},
    },
    "packages": {**EVERY_2_SECONDS, "domain": "uds.dev"},
    "proxies": {**EVERY_2_SECONDS, "minStaleSeconds": 0, "soakSeconds": 0, "minIntervalSeconds": 1},
}
SEE_PAUSES = {rights.Right(verb, "", "configmaps", "") for verb in ("list", "watch")}


@contextmanager
def namespaces(kube):
    made = []

    def new_namespace(name=None, labels=None):
        item = manifest("v1", "Namespace", None, name or f"t{next(_numbers)}", labels=labels)
        made.append((item, name))
        if not kube.fresh(item):
            kube.create(item)
        eventually(lambda: kube.all("ServiceAccount", item["metadata"]["name"]))
        return item["metadata"]["name"]

    try:
        yield new_namespace
    finally:
        # The namespace controller takes seconds, in which the next test's hooks would find these.
        kinds = (
            "Package",
            "IstioOperator",
            "Deployment",
            "StatefulSet",
            "DaemonSet",
            "ReplicaSet",
            "CronJob",
            "Job",
            "Pod",
            "VirtualService",
            "ServiceEntry",
            "HTTPRoute",
            "TLSRoute",
            "NetworkPolicy",
            "AuthorizationPolicy",
            "Gateway",
            "Service",
            "ConfigMap",
            "Event",
        )
        for item, stays in made:
            kube.empty(item["metadata"]["name"], kinds)
            if not stays:
                kube.delete(item)


@contextmanager
def accounts(kube, scratch):
    made = []

    def account(allowed):
        made.append(Account(kube, f"hooks-{next(_numbers)}", allowed, scratch))
        return made[-1]

    try:
        yield account
    finally:
        for each in made:
            each.remove()


@contextmanager
def drivers(config, account, scratch):
    started = []

    def start(*names, settings=None, without=(), **options):
        switches = {hook.section: {"enabled": hook.name in names} for hook in HOOKS.values()}
        given = merged(merged(QUICK, switches), settings or {})
        needed = {
            right for name in names for right in rights.needed(HOOKS[name], given)
        } | SEE_PAUSES
        folder = scratch / f"driver-{len(started)}"
        folder.mkdir()
        kind = Runtime if config.getoption("driver") == "shell-operator" else RepeatedApply
        started.append(
            kind(
                names,
                given,
                account({r for r in needed if r.resource not in without}),
                folder,
                **options,
            )
        )
        started[-1].start()
        return started[-1]

    try:
        yield start
    finally:
        for driver in started:
            driver.stop()
            print(driver.log()[-6000:])
            assert "Traceback" not in driver.log()
            assert "Unreadable" not in driver.log()
