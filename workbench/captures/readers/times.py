"""Turn times, as programs and spreadsheets write them, into seconds since the epoch."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from dateutil import parser  # type: ignore[import-untyped, unused-ignore]

from workbench.captures.readers.fields import name_in

_SPREADSHEET_1970 = 25_569
_SPREADSHEET_DAYS = range(36_526, 73_051)  # The years 2000 to 2099.
# Eight or fourteen digits are a date without its separators.
_NUMBER = re.compile(r"(?!\d{8}$|\d{14}$)\d+([.,]\d+)?")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[/ -](\d\d?)[/ -]\d")
_NO_DATE = datetime(1, 1, 1)


def plain_time(value: Any) -> Any:
    """The seconds in a number or in a time such as 2024-01-31T09:30, and the text of any other. Naive times are UTC."""
    try:
        if type(value) in (int, float):
            return _epoch(value)
        moment = datetime.fromisoformat(value)
        if value[4] == "-":  # Python reads some numbers of seconds as dates without separators.
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (TypeError, ValueError):
        pass
    return "(a collection)" if isinstance(value, dict | list) else name_in(value)


def seconds(value: Any, *, day_first: bool | None = None) -> float | None:
    """The time that a value stands for, or None when it is unreadable or ambiguous.

    `day_first` says how to read a date such as 01/02/2024.
    """
    if value is None:
        return None
    moment: float | str | None = plain_time(value)
    try:
        return _written(moment, day_first) if isinstance(moment, str) else moment
    except (ValueError, ArithmeticError):
        return None


def days_come_first(dates: Iterable[str]) -> bool | None:
    """What dates such as 13/02/2024 show about the order of day and month. None if nothing, or if they disagree."""
    matches = filter(None, map(_DAY_AND_MONTH.match, dates))
    orders = {int(numbers[1]) > 12 for numbers in matches if max(map(int, numbers.groups())) > 12}
    return orders.pop() if len(orders) == 1 else None


def _epoch(number: float) -> float:
    """Seconds, from seconds, milliseconds, microseconds or nanoseconds, which only their size tells apart."""
    for unit in (1, 1e3, 1e6, 1e9):
        if abs(number) < 9e9 * unit:
            return number / unit
    raise ValueError("not a time")


def _written(value: str, day_first: bool | None) -> float | None:
    value = unicodedata.normalize("NFKC", value[:80])
    if _NUMBER.fullmatch(value):
        number = float(value.replace(",", "."))
        if int(number) in _SPREADSHEET_DAYS:
            return round((number - _SPREADSHEET_1970) * 86_400, 3)
        return _epoch(number)
    numbers = _DAY_AND_MONTH.match(value)
    if not numbers:
        day_first = bool(re.match(r"\d\d?\.", value))  # No country writes the month first with dots.
    elif day_first is None and days_come_first([value]) is None and int(numbers[1]) != int(numbers[2]):
        raise ValueError("ambiguous")
    # dateutil knows no Chinese, and takes GMT+8 for a zone in the west.
    value = re.sub("日|(UTC|GMT)(?=[+-])", " ", re.sub("[年月]", "-", value))
    moment = parser.parse(value, default=_NO_DATE, dayfirst=bool(day_first), tzinfos=_zone)
    if moment.year == _NO_DATE.year:
        raise ValueError("no year")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("a name such as CST stands for several zones")
    return offset
