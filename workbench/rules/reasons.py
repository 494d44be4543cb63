"""The one spelling of each reason code, outcome and finding."""

OK = "ok"
TOOL_FAILED = "tool_failed"
INVALID_JSON = "invalid_json"
DUPLICATE = "duplicate"
SCHEMA_MISMATCH = "schema_mismatch"
SENSITIVE = "sensitive"
CHECKS = (TOOL_FAILED, INVALID_JSON, DUPLICATE, SCHEMA_MISMATCH, SENSITIVE)
"""In the order that they are tried: a result's diagnosis is the first that holds."""
UNEXPLAINED = "unexplained"

ACCEPTED = "accepted"
REDACTED = "redacted"
REJECTED = "rejected"
PASSED = "passed"
CRASHED = "crashed"
OUTCOMES = (ACCEPTED, REDACTED, REJECTED, PASSED, CRASHED)
FINALISED = (ACCEPTED, REDACTED)

EARLY_STOP = "early_stop"
FAILED_SIBLING = "failed_sibling"
PYTHON_REPR = "python_repr"
FINDINGS = (*CHECKS, EARLY_STOP, FAILED_SIBLING, PYTHON_REPR)
