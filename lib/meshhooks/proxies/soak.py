"""Watches a rolled workload until its wave has soaked."""

from datetime import datetime

from meshhooks.provisional import Finding, clock
from meshhooks.proxies.model import OPT_LABEL, RECORD_ANNOTATION, Workload
from meshhooks.proxies.record import Record

_CAUSES = {"unready": "it turned unready", "restart": "one of its proxies restarted"}


def begin(record: Record, workload: Workload, restarts: int, now: datetime) -> Record:
    """Note what the workload is like as its rollout ends."""
    return record._replace(doneAt=clock.stamp(now), available=workload.replicas, restarts=restarts)


def observe(record: Record, workload: Workload, restarts: int) -> Record:
    """Return the record as it should now be: halted, if the workload has got worse."""
    # Neither scaling nor its owner's own deployment says anything about the proxy.
    needed = min(record.available, workload.replicas)
    if restarts > record.restarts:
        return record.after_the_soak()._replace(outcome="halted", cause="restart")
    if workload.available < needed and not workload.updating:
        return record.after_the_soak()._replace(outcome="halted", cause="unready")
    return record._replace(available=needed, restarts=restarts)


def failure(record: Record) -> Finding:
    """Word the finding for a halted record."""
    message = (
        f"After its roll to {record.rolledTo}, {_CAUSES.get(record.cause, 'it failed')}, which "
        "halts its wave and all later ones. Move the tag back; or, to go on, remove the "
        f"annotation {RECORD_ANNOTATION} or label it {OPT_LABEL}=false."
    )
    return Finding("warning", "SoakFailed", message)
