"""Each pattern of the diagnosis does what its examples say."""

import re

import pytest

from workbench.rules.markers import marker
from workbench.rules.unwrap import unwrap
from workbench.rules.vocabulary import read_patterns, read_vocabulary


def entries(file, *sections):
    vocabulary = read_vocabulary(file)
    for section in sections:
        for name, listed in vocabulary[section].items():
            for entry in listed:
                alone = read_patterns(vocabulary | {section: {name: [entry]}}, section)[name]
                assert not re.search(r"%\w+%", alone.pattern)
                yield pytest.param(alone, entry["matches"], entry["misses"], id=f"{name}: {entry['matches'][:30]}")


@pytest.mark.parametrize(("pattern", "matches", "misses"), list(entries("contracts", "roles", "values")))
def test_a_name_or_a_value_is_matched_whole(pattern, matches, misses):
    assert pattern.fullmatch(matches)
    assert not pattern.fullmatch(misses)


@pytest.mark.parametrize(("pattern", "matches", "misses"), list(entries("unwrap", "opens_as")))
def test_data_is_known_by_how_it_opens(pattern, matches, misses):
    assert pattern.match(matches)
    assert not pattern.match(misses)


@pytest.mark.parametrize(("pattern", "matches", "misses"), list(entries("markers", "frame")))
def test_what_a_harness_adds_is_known(pattern, matches, misses):
    assert pattern.search(matches)
    assert not pattern.search(misses)


@pytest.mark.parametrize(("pattern", "matches", "misses"), list(entries("markers", "cased", "starts", "ends")))
def test_a_marker_finds_its_failure_and_none_finds_its_lookalike(pattern, matches, misses):
    assert pattern.search(matches)
    assert marker(matches)
    assert not marker(misses)


@pytest.mark.parametrize("breach", read_vocabulary("contracts")["breaches"], ids=lambda breach: breach["matches"])
def test_a_breach_fails_its_example_and_none_fails_its_lookalike(breach):
    assert unwrap(breach["matches"]).fault.reason == "tool_failed"
    assert unwrap(breach["misses"]).fault is None
