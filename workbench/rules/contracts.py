"""Failures that are told by a field of the result's own envelope. Rows of business data are never looked at."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from workbench.rules.markers import marker

_FINE = re.compile(
    r"|0+|ok|okay|succ(?:ess(?:ful(?:ly)?)?|eed(?:ed)?)?|no(?:ne|[ _]?errors?)?|null|nil|n/a|false|true"
    r"|无|正常|.{0,8}成功|.*:ok",
    re.IGNORECASE,
)
_BAD_STATUS = re.compile(
    r"err(?:or|ored)?|fail(?:ed|ure)?|fatal|exception|time[d _]*out|nok|not[ _]?ok|失败|错误|异常"
    r"|unauthori[sz]ed|forbidden|(?:internal|server|unknown|system|api|validation)[ _]?error|[45]\d\d(?: [a-z ]+)?"
    r"|(?-i:REQUEST_DENIED|INVALID_(?:REQUEST|ARGUMENT)|OVER_\w+_LIMIT|PERMISSION_DENIED|UNAUTHENTICATED|NOT_FOUND"
    r"|DEADLINE_EXCEEDED|RESOURCE_EXHAUSTED|FAILED_PRECONDITION|UNIMPLEMENTED)",
    re.IGNORECASE,
)
_ERROR_NAME = re.compile(
    r"\A[A-Z]?-?\d+\Z|err|fail|invalid|not[ _]|notfound|denied|exceed|unauth|forbid|missing|time.?out"
    r"|limit|bad|unknown|expired|unavailable|illegal|exception|conflict|exist|throttl|失败|错误|异常|不|无|未",
    re.IGNORECASE,
)
# Codes that mean success in one well-known API or another.
_GOOD_CODES = {"1000", "10000", "20000", "100000", "200000"}


def _text(value: Any) -> str:
    return str(value).strip()[:200] if isinstance(value, str | int) else "?"


def _fine(value: Any) -> bool:
    return not value or bool(_FINE.fullmatch(_text(value).rstrip(".!。！")))


def _good_code(value: Any) -> bool:
    return _fine(value) or _text(value) in _GOOD_CODES or bool(re.fullmatch(r"2\d\d", _text(value)))


def _said(value: Any) -> str:
    """A value as evidence may give it: numbers and booleans only, since text could hold anything."""
    text = _text(value).lower()
    return text if re.fullmatch(r"true|false|-?\d{1,9}", text) else "a failure code"


Envelope = dict[str, Any]
Test = Callable[[Any, Envelope], str]


def _success_flag(value: Any, envelope: Envelope) -> str:
    return "is false" if value is not True and _text(value).lower() in ("false", "0", "no", "n", "f") else ""


def _failure_flag(value: Any, envelope: Envelope) -> str:
    return "is true" if _text(value).lower() == "true" else ""


def _error(value: Any, envelope: Envelope) -> str:
    if isinstance(value, dict):
        codes = [item for key, item in value.items() if _plain(key) in _CODES]
        empty = all(map(_good_code, codes)) if codes and all(c is not None for c in codes) else not any(value.values())
    else:
        empty = _fine(value) or isinstance(value, float) or (isinstance(value, list) and not any(value))
    return "" if empty else "is not empty"


def _errors(value: Any, envelope: Envelope) -> str:
    # A count is a statistic, and a list beside a success flag is a report, such as a linter's.
    return "" if type(value) is int or _affirmed(envelope) else _error(value, envelope)


def _error_message(value: Any, envelope: Envelope) -> str:
    return "" if _affirmed(envelope) else _error(value, envelope)


def _error_code(value: Any, envelope: Envelope) -> str:
    return "" if _good_code(value) or isinstance(value, dict | list | float) else f"is {_said(value)}"


def _exit_code(value: Any, envelope: Envelope) -> str:
    return "" if _fine(value) or isinstance(value, dict | list | float) else f"is {_said(value)}"


def _status(value: Any, envelope: Envelope) -> str:
    if _BAD_STATUS.fullmatch(_text(value)):
        return "" if _affirmed(envelope) and not _text(value)[0].isdigit() else f"is {_said(value)}"
    return _code(value, envelope) if isinstance(value, int) or _text(value).lstrip("-").isdigit() else ""


def _code(value: Any, envelope: Envelope) -> str:
    """A bare `code` could be a product's or a city's, so it counts only in an envelope that holds nothing else."""
    if not isinstance(value, str | int) or (value is not False and _good_code(value)) or value is True:
        return ""
    if not bare(envelope) or _affirmed(envelope):
        return ""
    messages = [item for key, item in envelope.items() if _plain(key) in _MESSAGES and item]
    if not messages:
        return f"is {_said(value)}" if _BAD_STATUS.fullmatch(_text(value)) or _text(value).startswith("-") else ""
    if _text(value) == "1":  # Success in some APIs and failure in others, so the data decides.
        payloads = [item for key, item in envelope.items() if _plain(key) in _PAYLOADS]
        failed = not any(payloads) if payloads else any(_ERROR_NAME.search(_text(item)) for item in messages)
    else:
        failed = isinstance(value, int) or bool(_ERROR_NAME.search(value[:200]))
    return f"is {_said(value)}" if failed and not any(map(_fine, messages)) else ""


def _outcome(value: Any, envelope: Envelope) -> str:
    return "says that it failed" if isinstance(value, str) and _BAD_STATUS.fullmatch(value) else ""


def _kind(value: Any, envelope: Envelope) -> str:
    named = isinstance(value, str) and value.lower().endswith(("error", "exception"))
    return "names an error" if named else ""


def _message(value: Any, envelope: Envelope) -> str:
    if not value or _affirmed(envelope):
        return ""
    if isinstance(value, list) and isinstance(value[0], dict) and {"loc", "msg"} <= value[0].keys():
        return "lists validation errors"
    return marker(value) if isinstance(value, str) else ""


_SUCCESS = {"ok", "success", "succeeded", "successful", "issuccess", "issuccessful", "isok", "成功", "是否成功"}
_ERROR_CODES = {"errcode", "errno", "errorcode", "errorno", "errnum", "retcode", "ret", "resultcode", "respcode"}
_ERROR_CODES |= {"infocode", "subcode", "错误码", "错误代码", "返回码"}
_CODES = {"code", "status", "statuscode", "errcode", "errorcode"}
_MESSAGES = {"message", "msg", "detail", "info", "reason", "statusmsg", "statusmessage", "desc", "消息", "提示"}
_PAYLOADS = {
    "result",
    "response",
    "output",
    "body",
    "data",
    "payload",
    "content",
    "text",
    "value",
    "json",
    "数据",
    "结果",
}
_HEADERS = {"meta", "header", "head", "baseresp", "responsemetadata", "status", "structuredcontent", "responsestatus"}
_TESTS: dict[str, Test] = {
    name: test
    for test, names in [
        (_success_flag, _SUCCESS),
        (_failure_flag, {"iserror", "haserror", "failed", "timedout"}),
        (_error, {"error", "err", "exception", "fault", "faultstring", "traceback", "errorresponse", "错误"}),
        (_errors, {"errors", "errormessages"}),
        (_error_message, {"errormessage", "errormsg", "errmsg", "errordescription", "错误信息"}),
        (_error_code, _ERROR_CODES),
        (_exit_code, {"exitcode", "exitstatus", "returncode", "rc"}),
        (
            _status,
            {"status", "statuscode", "httpstatus", "httpcode", "httpstatuscode", "responsecode", "状态", "状态码"},
        ),
        (_code, {"code"}),
        (_outcome, {"result", "outcome", "state", "stat", "ack", "结果"}),
        (_kind, {"type", "object"}),
        (_message, _MESSAGES),
    ]
    for name in names
}
_IF_BARE = (_code, _outcome, _kind, _message)
_METADATA = re.compile(
    r"(?:req(?:uest)?|trace|log|host|correlation)id|id|jsonrpc|(?:api)?version|time(?:stamp)?|ts|path|headers|details"
    r"|(?:documentation)?url|moreinfo|recommend|submsg|sign|title|instance|hint|stack|retryafter|duration(?:ms)?|tool"
    r"|isbase64encoded|.*response"
)


@lru_cache(maxsize=8192)
def _plain(key: str) -> str:
    return re.sub(r"[\s_-]", "", key[:64]).lower()


class _Plan(NamedTuple):
    tests: list[tuple[str, Test]]
    bare: bool
    holders: list[str]
    """The fields that may hold another envelope."""


@lru_cache(maxsize=1024)
def _plan(keys: tuple[str, ...]) -> _Plan:
    """What to look at in an object with these keys. A tool's results mostly have the same ones."""
    names = {key: _plain(key) for key in keys}
    holders = [key for key, name in names.items() if name in _PAYLOADS or name in _HEADERS or name.endswith("response")]
    known = all(name in _TESTS or key in holders or _METADATA.fullmatch(name) for key, name in names.items())
    is_bare = known and ("id" not in names or "jsonrpc" in names)
    tests = [(key, _TESTS[name]) for key, name in names.items() if name in _TESTS]
    tests = [(key, test) for key, test in tests if is_bare or test not in _IF_BARE]
    return _Plan(tests, is_bare, holders if is_bare else [])


def bare(envelope: Envelope) -> bool:
    """Whether every field is part of an envelope, so that none of it is a business record."""
    return _plan(tuple(envelope)).bare


def _affirmed(envelope: Envelope) -> bool:
    """Whether the envelope says outright that the call went well."""
    return any(
        value is True if (name := _plain(key)) in _SUCCESS else name in _ERROR_CODES and value in (0, "0")
        for key, value in envelope.items()
    )


def inspect(envelope: Envelope) -> tuple[str, Sequence[str]]:
    """The evidence that a field reports a failure, such as `.ok is false`, and the fields to look into next.

    Those are the ones that may be envelopes in their turn, and not records that this one delivers.
    """
    tests, _, holders = _plan(tuple(envelope))
    for key, test in tests:
        if evidence := test(envelope[key], envelope):
            return f".{key} {evidence}", ()
    return "", holders and [key for key in holders if _encloses(envelope, key)]


def _encloses(envelope: Envelope, key: str) -> bool:
    inner = envelope[key]
    return bool(inner) and (
        not isinstance(inner, dict) or bare(inner) or (_plain(key) != "data" and not _affirmed(envelope))
    )
