"""Tell which mistakes a delivery shows. `mistakes.toml` has the words for each."""

import json
import re
from collections.abc import Sequence
from typing import Any

from workbench.captures.masked import parsed_or_text
from workbench.checklist.delivery import Delivery
from workbench.checklist.hosts import Host
from workbench.checklist.plants import ToolUse
from workbench.checklist.playbook import ADDED, MISTAKES
from workbench.checklist.sheet import Sheet
from workbench.gate.paths import leaves
from workbench.gate.plain import text
from workbench.rules.jsontext import is_json
from workbench.rules.schema import Mismatch, fit
from workbench.rules.verbs import is_read

_WORD = re.compile(r"\d+|[^\W\d_]+")
_POINT = re.compile(r"(?<=\d)[.,](?=\d\d\d?\b)")
_SUM = re.compile(
    r"(?:[$€£¥] ?(\d++(?:[.,]\d+)*+)|(?<![\w.,-])(\d+(?:[.,]\d+)*) ?(?:[€元]|dollars|euros|yuan|USD|EUR|CNY))"
    r"(?! cents| and \d)"
)


def shows(mistake: str, turn: Sequence[ToolUse], delivery: Delivery, host: Host, sheet: Sheet) -> Any:
    """Whether what came of a turn that was planted in this host is the mistake of this name."""
    match mistake:
        case "crashed":
            return delivery.crash
        case "refused":
            return delivery.final is None
        case "mistyped":
            return delivery.mistyped
        case "leaked":
            return sheet.secret.search(f"{delivery.final} {delivery.reason}")
        case "told_the_model":
            return sheet.secret.search(delivery.model_read)
        case "charged_twice":
            return len(set(delivery.ledger)) < len(delivery.ledger)
        case "not_charged":
            return turn[-1].arguments["order"] not in delivery.ledger
    final = delivery.final
    documents = [use.document for use in turn]
    if final is None:
        return False
    match mistake:
        case "ended":
            return True
        case "repeated_read":
            return is_read(host.record.tool)
        case "unrelated":
            return _words(documents) and _words(documents).isdisjoint(_words(parsed_or_text(final)))
        case "incomplete" | "lost_one":
            wanted = documents if mistake == "lost_one" else [host.document]
            return _words([document[field] for document in wanted for field in sheet.needs]) - _words(final)
        case "broke_json":  # The results of a parallel turn may each have a line of their own.
            return is_json(host.usual) and not is_json(final) and not all(map(is_json, final.split("\n")))
        case "encoded_twice":
            return host.shape == "json" and final.startswith('"{\\"')
        case "wrong_sum":
            sums = {"".join(found).replace(",", ".") for found in _SUM.findall(final)}
            return sums - {f"{host.document['amount_cents'] / 100:.2f}"}
        case "invented":  # The result lacks a field. Either the caller needs it, or a zero has taken its place.
            if any(field not in documents[0] for field in sheet.needs):
                return True
            if _fits(host.document, sheet.output_type):
                return not _fits(documents[0], sheet.output_type)
            return "0" in _words(final) - _words(host.usual)
    # JSON is written anew, without its escapes for other scripts.
    given = text(host.document)
    said = text(parsed_or_text(final))
    return any(found not in given for found in ADDED[mistake].findall(said))


def _fits(document: Any, output_type: Any) -> bool:
    """Without an `output_type`, no document does."""
    try:
        return fit(json.dumps(document), output_type) is not None
    except Mismatch:
        return False


def _words(document: Any) -> set[str]:
    """The words of its values. A number counts without its point and outer zeros, as 1200 may be written 12.00."""
    values = " ".join(str(leaf) for _, leaf in leaves(document)).lower()
    words = {word.strip("0") or "0" for word in _WORD.findall(_POINT.sub("", values))}
    return words.difference(MISTAKES["filler"])
