"""Failures that are told in prose. Only how a text begins counts, never a word further in."""

import re

_REASONS = (
    "bad request|unauthori[sz]ed|forbidden|not found|method not allowed|too many requests|internal server error"
    "|bad gateway|service (?:temporarily )?unavailable|gateway time-?out|request time-?out|unprocessable entity"
)
_DOING = (
    "execut|runn|call|invok|fetch|gett|read|writ|pars|load|connect|process|send|creat|updat|delet|search|retriev"
    "|open|access|query|sav|list|generat|download|upload|mak|perform|extract|convert|find|evaluat|calculat"
)
_MARKERS = {
    "the SDK's text for a tool that raised": r"an error occurred while (?:running the tool|parsing tool arguments)",
    "the SDK's text for a tool that timed out": r"tool '[^'\n]*' timed out after",
    "the SDK's text for a call that was not approved": r"tool execution was not approved",
    "the SDK's text for a call that did not run": r"tool '[^'\n]*' not found\.|output withheld by an output guardrail",
    "starts with a traceback": r"traceback \(most recent call|exception in thread |unhandled (?:exception|error)",
    "starts with an exception's name": r"(?:uncaught )?(?-i:[\w.$]*[a-zA-Z](?:Error|Exception))(?: ?[:(\[]|\s*\Z)",
    "starts with an error marker": rf"""
        (?:(?:tool|api|mcp|rpc|http|sql|server|internal|unexpected|fatal|validation|network|execution|runtime|system
            |input|database|connection|syntax|request|unknown|authentication|client|command)\ ){{0,2}}
        (?:error|err|exception|fatal|panic|failed|failure|fehler|erreur|ошибка|エラー|오류)
        (?:\*\*)?(?:\ ?[:：!(\[]|\ [-–—]\ |\ (?:code:?\ )?-?\d+\b(?![.,]\d|%)|\.?\s*\Z|\r?\n)
      | (?-i:ERROR|FATAL|FAILED)\b(?!\ (?:rate|log|report|count|summar|handling|payments|jobs))
      | \[(?:error|fatal|errno\ -?\d+|错误)\] | <(?:tool_use_)?error> | npm\ err(?:or|!)
      | error\ (?:(?:{_DOING})ing|while|during|occurred|from|response|in\ (?:call|tool|execut))
      | (?:an?\ )?(?:unexpected\ |internal\ |unknown\ )?(?:error|exception)\ (?:has\ )?occurred
      | (?:failed|unable)\ to\ | (?:could\ not|couldn't|cannot)\ (?:connect|find|open|resolve|read|parse|fetch|access)
      | (?:ok|success)\ ?[:=]\ ?false\b | status\ ?[:=]\ ?['"]?(?:error|fail(?:ed|ure)?)\b
    """,
    "starts by saying that the call failed": r"""
        (?:the\ )?(?:(?:tool|function|api|http|mcp)\ )?
        (?:call|request|command|operation|execution|query|connection|authentication|validation|tool(?:\ \S+)?)
        \ (?:has\ )?(?:failed|timed\ out|refused|reset\ by)\b
      | (?:timed\ out|timeout|permission\ denied|access\ denied|rate\ limit\ (?:exceeded|reached)|invalid\ api\ key
         |no\ such\ file\ or\ directory|(?:context\ )?deadline\ exceeded|segmentation\ fault)
        (?:\ ?[:.,(]|\ (?:after|for|while)\ |\s*\Z)
      | (?:抱歉[，,])?[\u4e00-\u9fffA-Za-z]{0,10}(?<![没无未不])(?<!没有)(?<!发现)
        (?:错误|失败|异常|出错了?|超时|不可用|权限不足|请求过于频繁|系统繁忙)(?:[:：，,。！!（(]|\ |\s*\Z)
    """,
    "starts with an HTTP error status": rf"""
        (?:http(?:/[\d.]+)?|status(?:\ code)?)[: ]\ ?[45]\d\d\b
      | [45]\d\d:?\ (?:client\ error|server\ error|{_REASONS.replace(" ", "[ ]")})
      | (?:{_REASONS.replace(" ", "[ ]")})(?::|\.?\s*\Z)
      | (?:<!doctype[^>]*>\s*)?<html[^>]*>\s*<head>\s*<title>[45]\d\d\ [A-Z]
    """,
    "starts with a command's failure": r"""
        (?:(?:command|process)\ )?(?:exit(?:ed)?|returned)[ _](?:with\ )?(?:non-zero\ )?(?:exit\ )?(?:code|status):?
        \ -?[1-9]
      | command\ '[^\n]*'\ (?:returned\ non-zero|timed\ out) | curl:\ \(\d+\) | (?-i:ORA-\d{5}:|E[A-Z]{4,}:\ [a-z])
      | [\w./-]+:\ [^\n]*(?:command\ not\ found|no\ such\ file\ or\ directory|permission\ denied|:\ not\ found)
      | [\w./-]+:\ (?:fatal\ )?error:
    """,
}
_PATTERN = re.compile(
    r"[\s*#❌⚠\ufe0f✗✖]*+(?:" + "|".join(f"((?x:{p}))" if "\n" in p else f"({p})" for p in _MARKERS.values()) + ")",
    re.IGNORECASE,
)
_EVIDENCE = ["", *_MARKERS]
_TIMEOUT = re.compile(r"time[d _-]*out|deadline|超时|\b(?:408|504)\b|connection.?(?:reset|abort)", re.IGNORECASE)


def marker(text: str) -> str:
    """The evidence that `text` announces a failure, or an empty string."""
    match = _PATTERN.match(text[:400])
    return _EVIDENCE[match.lastindex or 0] if match else ""


def mentions_timeout(failure: str) -> bool:
    """Whether a failure may have been a lost answer, after which the side effect may well have happened."""
    return bool(_TIMEOUT.search(failure))
