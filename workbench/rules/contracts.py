"""Failures that are told by a field of the result's own envelope. Rows of business data are never looked at."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from workbench.rules.markers import marker

_FINE = re.compile(
    r"|0+|ok|okay|succ(?:ess(?:ful(?:ly)?)?|eed(?:ed)?)?|none|no[ _]?errors?|null|nil|n/a|false|true"
    r"|无|正常|.{0,8}成功|.*:ok",
    re.IGNORECASE,
)
_HTTP_ERROR = re.compile(r"[45]\d\d(?: [A-Za-z ]+)?")
_BAD_STATUS = re.compile(
    r"err(?:or|ored)?|fail(?:ed|ure)?|fatal|exception|time[d _]*out|nok|not[ _]?ok|失败|错误|异常"
    r"|unauthori[sz]ed|forbidden|(?:internal|server|unknown|system|api|validation)[ _]?error"
    r"|(?-i:REQUEST_DENIED|INVALID_(?:REQUEST|ARGUMENT)|OVER_\w+_LIMIT|PERMISSION_DENIED|UNAUTHENTICATED|NOT_FOUND"
    r"|DEADLINE_EXCEEDED|RESOURCE_EXHAUSTED|FAILED_PRECONDITION|UNIMPLEMENTED)",
    re.IGNORECASE,
)
_ERROR_NAME = re.compile(
    r"\A[A-Z]?-?\d+\Z|err|fail|invalid|not[ _]|notfound|denied|exceed|unauth|forbid|missing|time.?out"
    r"|limit|bad|unknown|expired|unavailable|illegal|exception|conflict|exist|throttl|失败|错误|异常|不|无|未",
    re.IGNORECASE,
)
_EXCEPTION = re.compile(r"\S*(?:Error|Exception)|(?i:(?:\S+[_./-])?(?:error|exception))|INVALID_[A-Z_]+")
# Codes that mean success in one well-known API or another.
_GOOD_CODES = {"1000", "10000", "20000", "100000", "200000"}


def _text(value: Any) -> str:
    return str(value).strip()[:200] if isinstance(value, str | int) else "?"


def _fine(value: Any) -> bool:
    return not value or bool(_FINE.fullmatch(_text(value).rstrip(".!。！")))


def _good_code(value: Any) -> bool:
    return _fine(value) or _text(value) in _GOOD_CODES or bool(re.fullmatch(r"20[0-7]", _text(value)))


def _said(value: Any) -> str:
    """A value as evidence may give it: numbers and booleans only, since text could hold anything."""
    text = _text(value).lower()
    return text if re.fullmatch(r"true|false|-?\d{1,9}", text) else "a failure code"


Envelope = dict[str, Any]
Test = Callable[[Any, Envelope], str]


def _fields(envelope: Envelope, names: set[str]) -> list[Any]:
    return [value for key, value in envelope.items() if value and _plain(key) in names]


def _success_flag(value: Any, envelope: Envelope) -> str:
    if value is True or (type(value) is int and any(_plain(key) in _TALLIES for key in envelope)):
        return ""
    return "is false" if _text(value).lower() in ("false", "0", "no", "n", "f") else ""


def _failure_flag(value: Any, envelope: Envelope) -> str:
    return "is true" if _text(value).lower() == "true" else ""


def _error(value: Any, envelope: Envelope) -> str:
    if isinstance(value, dict):
        codes = [item for key, item in value.items() if _plain(key) in _CODES]
        empty = all(map(_good_code, codes)) if codes and all(c is not None for c in codes) else not any(value.values())
    elif _failure_flag(value, envelope):
        return "is true"
    elif type(value) is int and _plan(tuple(envelope)).foreign >= _FEW:
        empty = not (value and _fields(envelope, _MESSAGES))  # Without one, it is a measurement.
    else:
        empty = _fine(value) or isinstance(value, float) or (isinstance(value, list) and not any(value))
    return "" if empty else "is not empty"


def _errors(value: Any, envelope: Envelope) -> str:
    # A count is a statistic, and a list beside a verdict or a good status is a report, such as a linter's.
    statuses = [status for status in _fields(envelope, {"status"}) if isinstance(status, str)]
    report = "valid" in envelope or "warnings" in envelope or any(map(_fine, statuses)) or _affirmed(envelope)
    return "" if type(value) is int or report else _error(value, envelope)


def _error_message(value: Any, envelope: Envelope) -> str:
    return "" if _affirmed(envelope) else _error(value, envelope)


def _error_code(value: Any, envelope: Envelope) -> str:
    if _good_code(value) or isinstance(value, dict | list | float):
        return ""
    # Some APIs count from 1, and then say so in the message that goes with the code.
    explained = _text(value) == "1" and any(map(_fine, _fields(envelope, _MESSAGES | _ERROR_MESSAGES)))
    return "" if explained else f"is {_said(value)}"


def _result_code(value: Any, envelope: Envelope) -> str:
    """Unlike an error code, it may be any word for an outcome."""
    return _error_code(value, envelope) if _ERROR_NAME.search(_text(value)) else ""


def _exit_code(value: Any, envelope: Envelope) -> str:
    return f"is {_said(value)}" if not _fine(value) and _ERROR_NAME.search(_text(value)) else ""


def _status(value: Any, envelope: Envelope) -> str:
    text = _text(value)
    if (named := _BAD_STATUS.fullmatch(text)) or _HTTP_ERROR.fullmatch(text):
        own = text.lower() != "error" and _plan(tuple(envelope)).record
        return "" if own or (named and _affirmed(envelope)) else f"is {_said(value)}"
    return _code(value, envelope) if isinstance(value, int) or text.lstrip("-").isdigit() else ""


def _code(value: Any, envelope: Envelope) -> str:
    """A bare `code` could be a product's or a city's, so it counts only in an envelope that holds little else."""
    if not isinstance(value, str | int) or (value is not False and _good_code(value)) or value is True:
        return ""
    foreign = _plan(tuple(envelope)).foreign
    if foreign > _FEW or _affirmed(envelope):
        return ""
    messages = _fields(envelope, _MESSAGES)
    worried = any(_ERROR_NAME.search(_text(item)) for item in messages)
    text = _text(value)
    if foreign:
        failed = text.lstrip("-").isdigit() and bool(worried or (messages and _HTTP_ERROR.fullmatch(text)))
    elif not messages:
        failed = bool(_BAD_STATUS.fullmatch(text) or _HTTP_ERROR.fullmatch(text)) or text.startswith("-")
    elif text == "1":  # Success in some APIs and failure in others, so the data decides.
        payloads = [item for key, item in envelope.items() if _plain(key) in _PAYLOADS]
        failed = not any(payloads) if payloads else worried
    else:
        failed = isinstance(value, int) or bool(_ERROR_NAME.search(value[:200]))
    return f"is {_said(value)}" if failed and not any(map(_fine, messages)) else ""


def _outcome(value: Any, envelope: Envelope) -> str:
    return "says that it failed" if isinstance(value, str) and _BAD_STATUS.fullmatch(value) else ""


def _kind(value: Any, envelope: Envelope) -> str:
    if _text(value).startswith(("https:", "about:blank")) and {"title", "detail"} <= envelope.keys():
        return "names an HTTP problem"
    return "names an error" if _EXCEPTION.fullmatch(_text(value)) else ""


def _name(value: Any, envelope: Envelope) -> str:
    """A serialised exception has its class beside its message."""
    return _kind(value, envelope) if _fields(envelope, {"message"}) else ""


def _message(value: Any, envelope: Envelope) -> str:
    if not value or _affirmed(envelope):
        return ""
    if isinstance(value, list) and isinstance(value[0], dict) and {"loc", "msg"} <= value[0].keys():
        return "lists validation errors"
    return _outcome(value, envelope) or marker(value) if isinstance(value, str) else ""


def _mutation(value: Any, envelope: Envelope) -> str:
    """GraphQL reports a refused mutation under the mutation's own name."""
    payloads = value.values() if type(value) is dict and len(value) == 1 else ()
    return "holds user errors" if any(type(each) is dict and each.get("userErrors") for each in payloads) else ""


_SUCCESS = {"ok", "success", "succeeded", "successful", "issuccess", "issuccessful", "isok", "成功", "是否成功"}
_TALLIES = {"fail", "failed", "failure", "failures", "失败"}
_ERRORS = {"error", "err", "exception", "fault", "faultstring", "traceback", "errorresponse", "错误"}
_ERRORS |= {"odata.error", "functionerror"}
_ERROR_CODES = {"errcode", "errno", "errorcode", "errorno", "errnum", "subcode", "错误码", "错误代码"}
_RESULTS = ("ret", "res", "resp", "rsp", "result", "biz")
_RESULT_CODES = {"infocode", "返回码", *(f"{prefix}code" for prefix in _RESULTS)}
_ZERO_IS_GOOD = {"ret", *_ERROR_CODES, *_RESULT_CODES}
_CODES = {"code", "status", "statuscode", "errcode", "errorcode"}
_MESSAGES = {"message", "messages", "msg", "detail", "info", "reason", "statusmsg", "statusmessage", "desc"}
_MESSAGES |= {"消息", "提示", *(prefix + word for prefix in _RESULTS for word in ("msg", "message"))}
_ERROR_MESSAGES = {"errormessage", "errormsg", "errmsg", "errordescription", "errortype", "错误信息"}
_ERROR_MESSAGES |= {"errordetail", "errordetails"}
_PAYLOADS = {"result", "response", "output", "body", "data", "payload", "content", "text", "value", "json"}
_PAYLOADS |= {"数据", "结果"}
_HEADERS = {"meta", "header", "head", "baseresp", "responsemetadata", "status", "structuredcontent", "responsestatus"}
_HEADERS |= {"metadata"}
_TESTS: dict[str, Test] = {
    name: test
    for test, names in [
        (_success_flag, _SUCCESS),
        (_failure_flag, {"iserror", "haserror", "failed", "timedout"}),
        (_error, _ERRORS),
        (_errors, {"errors", "errormessages", "nonfielderrors"}),
        (_error_message, _ERROR_MESSAGES),
        (_error_code, _ERROR_CODES),
        (_result_code, _RESULT_CODES),
        (_exit_code, {"exitcode", "exitstatus", "returncode", "rc"}),
        (
            _status,
            {"status", "statuscode", "httpstatus", "httpcode", "httpstatuscode", "responsecode", "状态", "状态码"},
        ),
        (_code, {"code", "cod", "ret", "flag"}),
        (_outcome, {"result", "outcome", "state", "stat", "ack", "结果"}),
        (_kind, {"type", "object"}),
        (_message, _MESSAGES),
        (_mutation, {"data"}),
    ]
    for name in names
}
_IF_BARE = (_outcome, _kind, _message, _mutation)
# Vendors add a field or two of their own to an envelope, and a record has many.
_FEW, _MANY = 2, 5
_IDENTITY = re.compile(r"(?:.*[_-])?(?i:id|uuid)|.*[a-z](?:Id|ID)")
_CAUSE = re.compile(r"err|fail|declin|reason|message|msg")
_METADATA = re.compile(
    r"(?:req(?:uest)?|trace|log|host|debug|correlation)id|id|jsonrpc|(?:api)?version|time(?:stamp)?|ts|path|headers|details"
    r"|(?:documentation)?url|moreinfo|recommend|submsg|sign|title|instance|hint|stack|retryafter|duration(?:ms)?|tool"
    r"|isbase64encoded|sqlstate|.*response"
)


@lru_cache(maxsize=8192)
def _plain(key: str) -> str:
    return re.sub(r"[\s_-]", "", key[:64]).lower()


class _Plan(NamedTuple):
    tests: list[tuple[str, Test]]
    foreign: int
    """How many of the fields no envelope has."""
    record: bool
    """It describes a thing with an id, and gives no cause for a failure."""
    holders: list[str]
    """The fields that may hold another envelope."""


@lru_cache(maxsize=1024)
def _plan(keys: tuple[str, ...]) -> _Plan:
    """What to look at in an object with these keys. A tool's results mostly have the same ones."""
    names = {key: _plain(key) for key in keys}
    holders = [key for key, name in names.items() if name in _PAYLOADS or name in _HEADERS or name.endswith("response")]
    own = [key for key, name in names.items() if not (name in _TESTS or key in holders or _METADATA.fullmatch(name))]
    own += ["id"] if "id" in names and "jsonrpc" not in names else []
    if _CODES.isdisjoint(names.values()) and _MESSAGES.isdisjoint(names.values()):
        own += [key for key, name in names.items() if name in ("path", "url", "title")]  # Of a file or a page.
    named = any(_IDENTITY.fullmatch(key[-64:]) for key in own)
    record = named and len(own) >= _MANY and not any(map(_CAUSE.search, names.values()))
    tests = [(key, _TESTS[name]) for key, name in names.items() if name in _TESTS]
    tests = [(key, test) for key, test in tests if not own or test not in _IF_BARE]
    tests += [("name", _name)] if own == ["name"] else []
    return _Plan(tests, len(own), record, [] if own else holders)


def bare(envelope: Envelope) -> bool:
    """Whether every field is part of an envelope, so that none of it is a business record."""
    return not _plan(tuple(envelope)).foreign


def _affirmed(envelope: Envelope) -> bool:
    """Whether the envelope says outright that the call went well."""
    return any(
        value is True if (name := _plain(key)) in _SUCCESS else name in _ZERO_IS_GOOD and value in (0, "0")
        for key, value in envelope.items()
    )


def inspect(envelope: Envelope) -> tuple[str, Sequence[str]]:
    """The evidence that a field reports a failure, such as `.ok is false`, and the fields to look into next.

    Those are the ones that may be envelopes in their turn, and not records that this one delivers.
    """
    tests, _, _, holders = _plan(tuple(envelope))
    for key, test in tests:
        if evidence := test(envelope[key], envelope):
            return f".{key} {evidence}", ()
    return "", holders and [key for key in holders if _encloses(envelope, key)]


def _encloses(envelope: Envelope, key: str) -> bool:
    inner = envelope[key]
    return bool(inner) and (
        not isinstance(inner, dict)
        or bare(inner)
        or (_plain(key) not in ("data", "metadata") and not _affirmed(envelope))
    )
