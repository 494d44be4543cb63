"""Failures that are told in prose. Only how a text begins counts, never a word further in."""

import re

_HEAD = 400
_END = r"[.!。！]?\s*\Z"
_STOP = r"(?:[.,:!]|\s*\Z)"
_NOTHING = r"(?:none|null|nil|false|n/a|0|无|\d*\.\d+|\d+ ?(?:ms|s|seconds?|秒))[ \t]*(?:[,;，\r\n]|\.?\Z)"
_REASONS = (
    "bad request|unauthori[sz]ed|forbidden|not found|method not allowed|too many requests|internal server error"
    "|bad gateway|service (?:temporarily )?unavailable|gateway time-?out|request time-?out|unprocessable entity"
)
_VERBS = (
    "execut|run|call|invok|fetch|get|read|writ|pars|load|connect|process|send|creat|updat|delet|search|retriev|open"
    "|access|query|sav|list|generat|download|upload|perform|extract|convert|evaluat|calculat|resolv|complet|authenticat"
)
_ORIGINS = (
    "tool|api|mcp|rpc|http|sql|server|internal|unexpected|fatal|validation|network|execution|runtime|system|input"
    "|database|connection|syntax|request|unknown|authentication|client|command|encountered(?: an)?|upstream|parse"
)
_GIVEN = (
    "tool|function|command|parameter|argument|input|request|credential|table|column|(?:\\w+ )?(?:token|format|id)"
    "|(?:api|access) key"
)
_MARKERS = {
    "the SDK's text for a tool that raised": ["an error occurred while (?:running the tool|parsing tool arguments)"],
    "the SDK's text for a tool that timed out": [r"tool '[^'\n]*' timed out after"],
    "the SDK's text for a call that was not approved": ["tool execution was not approved"],
    "the SDK's text for a call that did not run": [
        r"tool '[^'\n]*' not found\.",
        "output withheld by an output guardrail",
    ],
    "starts with a traceback": [
        r"(?:-++\s++\w++ ++)?traceback \(most recent call",
        r'(?:file "[^"\n]+"|cell in ?\[\d+\]), line \d+(?:, in \S+)?\r?\n',
        r"exception in thread |unhandled (?:exception|error)|thread '[^'\n]*' (?:\(\d+\) )?panicked",
    ],
    "starts with an exception's name": [
        r"(?:uncaught |\()?(?-i:[\w.$]*[a-zA-Z](?:Error|Exception))(?: ?[:(\[]|\) |\s*\Z)",
        r"\(?(?-i:(?:\w++\.)+(?:errors?|exceptions?|exc)\.[A-Z]\w+)[:()]|https?connectionpool\(host=",
        r"(?!(?:standard|human|no|last|common|previous|the) )[a-z]+ (?-i:Error|Exception)\**: (?!none\b)[^\d\s±+-]",
    ],
    "starts with an error marker": [
        rf"(?:(?:{_ORIGINS}) ){{0,2}}"
        "(?:error?|err|exception|fatal|panic|failed|failure|fehler|erreur|ошибка|エラー|오류)"
        rf"(?!\**[:：][* ]*{_NOTHING}| \(\d\d?\))(?:\*\*)?"
        rf"(?: ?[:：(\[]|!(?-i:(?! [a-z]))| [-–—] | (?:code:? )?-?\d+\b(?![.,]\d|%| is | means )|{_END}|\r?\n)",
        r"(?-i:ERROR|FATAL|FAILED)\b(?! (?:rate|log|report|count|summar|handling|payments|jobs))",
        r"[\[(【](?:(?:\w+ )?error|fatal|errno -?\d+|错误|失败)[\])】]|npm err(?:or|!)",
        rf"error (?:(?:{_VERBS}|runn|gett|mak|find)ing|while|when|during|occurred|from|response)",
        r"error in (?:call|tool|execut|[\w ]{1,40}:)|upstream connect error",
        r"(?:an? )?(?:unexpected |internal |unknown )?(?:error|exception) (?:has )?occurred",
        rf"(?:(?:i|we) (?:encountered|ran into)|there was) an error\b|something went wrong(?:{_STOP}| while)",
        rf"(?:(?:failed|unable) to |(?:could not|couldn't|cannot) (?:{_VERBS}|find(?! an? )))(?![\w ',]*\?(?:\s|\Z))",
        r"""(?:ok|success) ?[:=] ?false\b|status ?[:=] ?['"]?(?:error|fail(?:ed|ure)?)\b""",
        r"\d+ validation errors?(?::| for )",
    ],
    "starts by saying that the call failed": [
        r"(?:the )?(?:(?:tool|function|api|http|mcp|endpoint) )?"
        r"(?:call|request|command|operation|execution|query|connection|authentication|validation|tool(?: \S+)?)"
        r" (?:has )?(?:failed|timed out|timeout after|refused|reset by|raised an?|not permitted)\b",
        r"(?!(?:the|an?|no|none|nothing|\d+) )(?:[\w'`-]+ ){1,3}failed"
        rf"(?:: (?!none\b)\D|{_END}| (?:with (?:error|status|code|exit)|due to|at line))",
        "(?:timed out|timeout|(?:permission|access) denied|(?:rate limit|quota|(?:context )?deadline) "
        "(?:exceeded|reached)|no such file or directory|segmentation fault|insufficient permissions?)"
        rf"(?!: {_NOTHING})(?: ?[:.,(-]| (?:after|for|while|to) |\s*\Z)",
        r"agent stopped due to ",
        r"[\u4e00-\u9fffA-Za-z]{0,10}(?<![没无未不])(?<!没有)(?<!发现)"
        r"(?:错误|錯誤|失败|失敗|异常|出错了?|超时|不可用|权限不足|请求过于频繁|系统繁忙|不存在|不合法|无效)"
        rf"(?![:：] ?{_NOTHING}| 是)(?:[:：，,。！!（( ]|\s*\Z)",
        "无法(?:连接|获取|访问|解析|打开|读取|执行)|缺少(?:必要|必填|必需)?的?参数",
    ],
    "starts by refusing the call": [
        rf"(?:unknown|no such|invalid|unsupported|missing(?: required)?|bad|incorrect|expired) (?:{_GIVEN})s?"
        r"""(?: name)?(?: ?[:'"`(]|[.!]\s| for tool|[.!]?\s*\Z)""",
        r"you (?:are not (?:subscribed|authori[sz]ed)|(?:do not|don't) have permission|have exceeded the)\b",
        r"""(?:the )?(?:file|directory|path|page|resource|endpoint|tool|api|service|server) (?:['"`/]\S* )?"""
        rf"(?:does(?: not|n't) exist|(?:was )?not found|is (?:unreachable|unavailable|disabled)){_STOP}",
        rf"(?:\S+ ){{1,4}}(?<!means )(?:not found|does not exist){_END}|\S+ is not a valid tool",
        rf"not (?:authenticated|authori[sz]ed){_STOP}|the user doesn't want to proceed",
    ],
    "starts with an XML fault": [
        r"(?:<\?xml[^>]*>\s*)?(?:<(?:\w+:)?(?:envelope|body|methodresponse|response|xml)\b[^>]*>\s*){0,2}<(?:"
        r"(?:\w+:)?(?:fault|error(?:response)?|tool_use_error)(?: [^>]*[^/>])?>(?!\s*(?:0|false)?</)"
        r"|return_?code>(?:<!\[cdata\[)?(?:fail|-?[1-9]))",
    ],
    "starts with an HTTP error status": [
        r"(?:http(?:/[\d.]+)?|(?:\w+ returned )?(?:http )?status(?: code)?)[: ] ?[45]\d\d\b(?! is | means )",
        rf"[45]\d\d:? (?:client error|server error|{_REASONS})|(?:{_REASONS})(?::|{_END})|<response \[[45]\d\d",
        r"(?:<!doctype[^>]*>\s*)?<html[^>]*>\s*<head>\s*<title>[45]\d\d [A-Z]",
    ],
    "starts with a command's failure": [
        r"(?:(?:chunk id|wall time): .*\n){0,2}(?:(?:command|process) )?(?:exit(?:ed)?|return(?:ed)?)[ _]?"
        r"(?:with )?(?:non-zero )?(?:exit )?(?:code|status):? -?[1-9]",
        r"command '.*' (?:returned non-zero|timed out)|'[^'\n]+' is not recognized as an internal",
        r"curl: \(\d+\)|make(?:\[\d+\])?: \*\*\* |(?-i:E: (?:Unable|Could not|Failed))",
        r"(?-i:ORA-\d{5}:|SQLSTATE\[|Msg \d+, Level (?:1[1-9]|2\d), |E[A-Z]{4,}: [a-z])",
        r"(?:connect|getaddrinfo|read|write|spawn \S+) (?-i:E[A-Z_]{4,})\b",
        r"[\w./-]+:(?: .*:)? (?:command not found|no such file or directory|permission denied|not found)",
        r"(?:usage: .*\n(?: .*\n)*+)?[\w./-]+: (?:fatal )?error:",
    ],
}
# The label that some harnesses put before every output, decoration, and an apology.
_LEAD = r"(?:(?:observation|(?:tool )?(?:output|result)|stderr):)?+[\s*#❌⚠\ufe0f✗✖🚫⛔🛑❗]*+"
_LEAD += r"(?:(?:sorry|oops|抱歉)[,，!.] ?)?+"
_PATTERN = re.compile(_LEAD + "(?:" + "|".join(f"({'|'.join(forms)})" for forms in _MARKERS.values()) + ")", re.I)
_EVIDENCE = ["", *_MARKERS]
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_TIMEOUT = re.compile(r"time[d _-]*out|deadline|超时|\b(?:408|504)\b|connection.?(?:reset|abort)", re.IGNORECASE)


def marker(text: str) -> str:
    """The evidence that `text` announces a failure, or an empty string."""
    match = _PATTERN.match(_COLOUR.sub("", text[:_HEAD]))
    return _EVIDENCE[match.lastindex or 0] if match else ""


def mentions_timeout(failure: str) -> bool:
    """Whether a failure may have been a lost answer, after which the side effect may well have happened."""
    return bool(_TIMEOUT.search(failure))
