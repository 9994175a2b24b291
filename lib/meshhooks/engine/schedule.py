"""When a hook's next sweep is due, by the runtime's kind of crontab."""

import re
from datetime import datetime, timedelta

from cronsim import CronSim, CronSimError

_NAMED = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


def next_after(crontab: str, now: datetime) -> datetime:
    """Return the next sweep. It raises a ValueError for a crontab that the runtime would refuse."""
    if every := re.fullmatch(r"@every ((?:\d+(?:ms|[hms]))+)", crontab):
        parts = re.findall(r"(\d+)(ms|[hms])", every[1])
        return now + timedelta(seconds=sum(int(count) * _SECONDS[unit] for count, unit in parts))
    fields = _NAMED.get(crontab, crontab).replace("?", "*")
    # cronsim knows more than the runtime: `L`, `#`, and 7 for Sunday.
    if re.search(r"[#=]|(?<![A-Za-z])[Ll]|(?<![/\d])7\S*$", fields):
        raise ValueError("Sunday is 0, and there is no L, # or TZ=")
    try:
        return next(CronSim(fields, now.astimezone()))
    except (CronSimError, StopIteration) as error:
        raise ValueError(str(error).lower() or "it never comes") from None
