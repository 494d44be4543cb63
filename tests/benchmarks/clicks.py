"""How long the kernel takes to answer each click in the explorer, on synthetic results of 1 KB.

    python tests/benchmarks/clicks.py [RESULTS]

The default is a million results, which takes some minutes and about 8 GB of memory.
"""

import contextlib
import sys
import tempfile
import time

from speed import records

import workbench as wb

BAR = ["candidate", "outcome", "reason", "finding"]
CLICKS = {
    "Decisions tab": ["show_tab", "decisions"],
    "a bar": ["choose", BAR, "gate", "rejected", "tool_failed", ""],
    "clear the filters": ["show_tab", "decisions", {}],
    "next page": ["go", 1],
    "open a row": ["open_row", 12],
    "sort by tool": ["sort", "tool"],
    "sort by time": ["sort", "timestamp"],
    "filter by tool": ["choose", ["tool"], "book"],
    "Compare tab": ["show_tab", "compare"],
    "a cell of the matrix": ["choose", ["before", "after"], "accepted", "rejected"],
    "Kinds tab": ["show_tab", "kinds"],
    "a kind's results": ["choose", ["kind"], 0],
    "Rules tab": ["show_tab", "rules"],
    "Over time tab": ["show_tab", "over_time"],
    "one tool over time": ["choose", ["tool"], "book"],
    "Score tab": ["show_tab", "score"],
    "Savings tab": ["show_tab", "savings"],
    "label a result": ["label", 12, "ok"],
    "Score tab after a label": ["show_tab", "score"],
    "text search": ["show_tab", "decisions", {"text": "p0-0000777"}],
    "change the draft, which replays it": ["add", ["skip"], "duplicate"],
}


def timed(name, function, *arguments):
    begun = time.process_time()
    result = function(*arguments)
    print(f"{name}: {(time.process_time() - begun) * 1000:,.0f} ms of CPU time", flush=True)
    return result


def main(count=1_000_000):
    gate = wb.Gate(tools=["book", "quote"], rules=[wb.When("parcel", matches="77$")])
    replay = wb.replay(records(int(count), faulty=True), ["stop_on_first_tool", gate])
    explorer = timed("open the explorer", replay.explore)
    for name, action in CLICKS.items():
        timed(name, explorer.act, *action)
        assert "error failure" not in explorer.html, name


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(*sys.argv[1:])
