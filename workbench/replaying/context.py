"""The secrets in a `context=`. A callback may put one anywhere, with nothing around it to give it away."""

import json
import re
from typing import Any

from workbench.captures.masker import is_distinct
from workbench.live.snapshot import snapshot
from workbench.rules import tagged
from workbench.rules.leaks import secrets_of
from workbench.rules.redaction import Secrets, redact_all


def secrets_in_context(context: Any) -> Secrets:
    """Rules that find each of them, as far as the context is plain data."""
    found = redact_all([json.dumps(tagged.encode(snapshot(context)))]).get(0)
    return Secrets(patterns=map(re.escape, filter(is_distinct, secrets_of(found))))
