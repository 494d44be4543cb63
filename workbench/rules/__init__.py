"""Unwrap, diagnose and redact one tool result: pure functions."""
