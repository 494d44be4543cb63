"""Secrets that turn up again later in a conversation, with nothing around them to give them away."""

import json
import math
import re
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from workbench.rules.diagnosis import arguments_text
from workbench.rules.leaks import Leaks, find_leaks, secrets_of
from workbench.rules.record import Record
from workbench.rules.redaction import Redaction, Secrets, redact_all
from workbench.rules.result import Turn

SECRETS_KEPT = 200


class Echoes:
    """The latest secrets of each conversation, in memory only. Past `limit` conversations, the oldest is forgotten."""

    def __init__(self, secrets: Secrets, limit: float = math.inf) -> None:
        self._secrets = secrets
        self._limit = limit
        self._known: OrderedDict[str, tuple[str, ...]] = OrderedDict()

    def learn(self, conversation: str, redactions: Iterable[Redaction[str] | None]) -> None:
        for redaction in redactions:
            found = [text for secret in secrets_of(redaction) for text in _spellings(secret)]
            known = dict.fromkeys([*self._known.get(conversation, ()), *found])
            self._known[conversation] = tuple(known)[-SECRETS_KEPT:]
        if len(self._known) > self._limit:
            self._known.popitem(last=False)

    def secrets_for(self, conversation: str, text: str) -> Secrets:
        """The rules that remove from this text both its own secrets and those of its conversation."""
        return with_known(self._secrets, self._known.get(conversation, ()), text)

    def follow(self, conversation: str, turn: Turn, leaks: Leaks) -> Leaks:
        """The leaks of a turn, given those that its results have each on their own, which are learned."""
        own = {result.number: leaks[result.number] for result in turn if result.number in leaks}
        self.learn(conversation, own.values())
        for result in turn if conversation in self._known else ():
            text = result.diagnosis.text
            redaction = own.get(result.number)
            if self.secrets_for(conversation, redaction.value if redaction else text) is not self._secrets:
                own |= find_leaks([result], self.secrets_for(conversation, text))
        return own


def in_arguments(records: Sequence[Record], secrets: Secrets) -> dict[int, Redaction[str] | None]:
    """By index, the secrets in the arguments of these calls."""
    return redact_all([arguments_text(record) for record in records], secrets, [record.tool for record in records])


def _spellings(secret: str) -> list[str]:
    """A secret as it stands in prose, in JSON and in a URL."""
    return [secret, json.dumps(secret)[1:-1], quote(secret, "", errors="ignore")]


def with_known(secrets: Secrets, known: Iterable[str], text: str) -> Secrets:
    """`secrets`, with a pattern for each of the `known` ones that is in the text. A short one must stand alone."""
    patterns = [
        re.escape(secret) if len(secret) >= 8 else rf"(?a)(?<!\w){re.escape(secret)}(?!\w)"
        for secret in known
        if len(secret.strip()) >= 4 and secret in text
    ]
    return secrets.changed(patterns=[*secrets.patterns, *patterns]) if patterns else secrets
