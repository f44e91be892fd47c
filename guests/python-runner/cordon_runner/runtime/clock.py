"""Local time from `TZ`, which WASI's C library ignores."""

import calendar
import io
import os
import re
import struct
import time
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_asctime, _strftime = time.asctime, time.strftime


def start() -> None:
    # Processor time would count from the build.
    vars(time).update(process_time=time.monotonic, process_time_ns=time.monotonic_ns, tzset=_set_zone)
    if os.environ.get("TZ"):
        _set_zone()


def _set_zone() -> None:
    local = _LocalTime(_find_zone(os.environ.get("TZ", "").removeprefix(":")))
    year = time.gmtime().tm_year
    seasons = [local.localtime(calendar.timegm((year, month, 1, 0, 0, 0))) for month in (1, 7)]
    winter, summer = sorted(seasons, key=lambda moment: moment.tm_gmtoff)
    vars(time).update(
        {name: getattr(local, name) for name in ("localtime", "mktime", "asctime", "ctime", "strftime")},
        timezone=-winter.tm_gmtoff,
        altzone=-summer.tm_gmtoff,
        daylight=int(winter.tm_gmtoff != summer.tm_gmtoff),
        tzname=(winter.tm_zone, summer.tm_zone),
    )


def _find_zone(setting: str) -> ZoneInfo:
    """As in C, it is a file, a POSIX rule such as `CET-1CEST,M3.5.0,M10.5.0/3` or a name, and else UTC."""
    try:
        if setting.startswith("/"):
            with open(setting, "rb") as file:
                return ZoneInfo.from_file(file)
        try:
            return _from_rule(setting)
        except ValueError:
            return ZoneInfo(setting)
    except (OSError, ValueError, ZoneInfoNotFoundError):
        return _from_rule("UTC0")


def _from_rule(rule: str) -> ZoneInfo:
    """`zoneinfo` reads a rule only as the last line of a zone file, so this makes one with nothing else."""
    if not re.search(r"\d", rule):
        raise ValueError(rule)
    empty = struct.pack(">5s15x6l", b"TZif2", 0, 0, 0, 0, 0, 0)
    return ZoneInfo.from_file(io.BytesIO(empty * 2 + f"\n{rule}\n".encode()))


class _LocalTime:
    def __init__(self, zone: ZoneInfo) -> None:
        self._zone = zone

    def localtime(self, seconds: float | None = None, /) -> time.struct_time:
        moment = datetime.fromtimestamp((time.time() if seconds is None else seconds) // 1, self._zone)
        offset = moment.utcoffset() or timedelta()
        return time.struct_time((*moment.timetuple(), moment.tzname(), int(offset.total_seconds())))

    def mktime(self, fields: Any, /) -> float:
        # A field may be out of range, as when a script adds days to the day of the month.
        years, month = divmod(fields[1] - 1, 12)
        wall = calendar.timegm((fields[0] + years, month + 1, 1, *fields[3:6])) + (fields[2] - 1) * 86400
        moment = datetime(1970, 1, 1, tzinfo=self._zone) + timedelta(seconds=wall)
        return moment.replace(fold=int(fields[8] == 0)).timestamp()

    def asctime(self, fields: Any = None, /) -> str:
        return _asctime(fields or self.localtime())

    def ctime(self, seconds: float | None = None, /) -> str:
        return _asctime(self.localtime(seconds))

    def strftime(self, pattern: str, fields: Any = None, /) -> str:
        fields = fields or self.localtime()

        def fill(code: re.Match[str]) -> str:
            if code[0] == "%%":
                return code[0]
            if code[0] == "%s":
                return str(int(self.mktime(fields)))
            zoned = fields if getattr(fields, "tm_zone", None) else self.localtime(self.mktime(fields))
            hours, minutes = divmod(abs(zoned.tm_gmtoff) // 60, 60)
            sign = "-" if zoned.tm_gmtoff < 0 else "+"
            return zoned.tm_zone if code[0] == "%Z" else f"{sign}{hours:02}{minutes:02}"

        return _strftime(re.sub("%[%szZ]", fill, pattern), fields)
