"""Replay candidates over a capture, and answer questions about what they did."""
