"""The `workbench` command. Each subcommand imports what it needs when it runs, so `--help` is instant."""

import argparse
import os
import runpy
import sys
from contextlib import redirect_stdout
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from workbench.rules.reasons import FINDINGS


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(prog="workbench", description="Try tool_use_behavior callbacks on recorded results.")
    commands = main.add_subparsers(required=True, metavar="COMMAND")
    capture = "a file, folder or glob of recordings, or the sample 'billing' or 'week'"
    candidate = "module:name, file.py:name, stop_on_first_tool, run_llm_again or recorded"

    lab = commands.add_parser("lab", help="open the workbench in JupyterLab")
    lab.add_argument("capture", nargs="?", metavar="CAPTURE", help=capture)
    lab.add_argument("--folder", type=Path, help="where to copy the notebooks (default: ./workbench-notebooks)")
    lab.add_argument("--port", type=int, default=8888)
    lab.add_argument("--no-browser", action="store_true", help="only print the address")
    lab.set_defaults(run=_lab)

    replay = commands.add_parser("replay", help="print what candidates would have done with a capture")
    replay.add_argument("capture", metavar="CAPTURE", help=capture)
    replay.add_argument(
        "--candidate", action="extend", nargs="+", help=f"{candidate} (default: stop_on_first_tool and Gate())"
    )
    replay.add_argument("--report", type=Path, metavar="FILE", help="also write one HTML file")
    replay.add_argument("--csv", type=Path, metavar="FOLDER", help="also write the tables as CSV")
    replay.add_argument(
        "--fail-on-findings", nargs="*", choices=FINDINGS, metavar="KIND", help="exit with 1 on a crash or on findings"
    )
    replay.add_argument("--baseline", type=Path, metavar="FILE", help="exit with 1 if a decision is not as in FILE")
    replay.add_argument("--update", action="store_true", help="write the baseline, and do not compare with it")
    replay.add_argument("--jobs", type=int, default=1, metavar="N", help="processes that share a slow callback's calls")
    replay.add_argument("--network", action="store_true", help="let callbacks use the network")
    replay.set_defaults(run=_replay)

    check = commands.add_parser("check", help="plant faults in a callback's input, and exit with 1 if any gets through")
    check.add_argument("candidate", metavar="CANDIDATE", help=candidate)
    check.add_argument("capture", nargs="?", metavar="CAPTURE", help=capture)
    check.add_argument("--write", type=Path, metavar="FOLDER", help="write before_after.json and the failures as CSV")
    check.add_argument("--seed", type=int, default=0, help="chooses the results and the planted values")
    check.add_argument("--only", action="extend", nargs="+", metavar="CHECK", help="make only these checks")
    check.add_argument("--skip", action="extend", nargs="+", default=[], metavar="CHECK", help="leave these out")
    check.set_defaults(run=_check)

    for command in (replay, check):
        command.add_argument("--output-type", metavar="MODULE:NAME", help="the agent's output_type")
        command.add_argument("--context", metavar="MODULE:NAME", help="what callbacks find in ctx.context")
        command.add_argument("--json", action="store_true", help="print JSON")
    for command in (lab, replay, check):
        command.add_argument("--column", action="append", default=[], metavar="KEY=NAME", help="as in tool=function")
        command.add_argument("--encoding", help="of a file that is not UTF-8")
    return main


def main(argv: list[str] | None = None) -> int:
    """0 if all is well, 1 for findings, changes or failed checks, 2 for bad input."""
    args = parser().parse_args(argv)
    try:
        return int(args.run(args))
    except (TypeError, ValueError, OSError) as error:
        print(f"workbench: {error}".replace("n_jobs=1", "--jobs 1"), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _import(spec: str | None, files: dict[Path, SimpleNamespace]) -> Any:
    if spec in (None, "stop_on_first_tool", "run_llm_again", "recorded"):
        return spec
    where, _, name = str(spec).rpartition(":")
    if not where:
        raise ValueError(f"{spec!r} should be module:name or file.py:name.")
    path = Path(where).absolute()
    sys.path[:0] = [str(path.parent), os.getcwd()]
    try:
        if path.suffix != ".py":
            return attrgetter(name)(import_module(where))
        # A file is run by its path, since two versions of a callback often have the same file name.
        if path not in files:
            files[path] = SimpleNamespace(**runpy.run_path(str(path), run_name=path.stem))
        return attrgetter(name)(files[path])
    except Exception as error:
        from workbench.rules.redaction import mask

        hint = ". Name a file of a package as package.module:name." if "relative import" in str(error) else ""
        raise ValueError(f"Could not import {spec}: {type(error).__name__}: {mask(str(error))}{hint}") from None


def _inputs(args: argparse.Namespace, specs: list[str]) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """The capture if there is one, the candidates by name, and the options to replay them with."""
    import workbench as wb
    from workbench.captures.sample import path_or_sample

    files: dict[Path, Any] = {}
    options = {"output_type": _import(args.output_type, files), "context": _import(args.context, files)}
    candidates = {spec: _import(spec, files) for spec in specs}
    # Recorded objects get their real classes only from modules that are imported while the capture is read.
    lent = {path.stem: module for path, module in files.items() if path.stem not in sys.modules}
    sys.modules.update(lent)
    try:
        return args.capture and wb.load(path_or_sample(args.capture), **_reading(args)), candidates, options
    finally:
        for name in lent:
            del sys.modules[name]


def _reading(args: argparse.Namespace) -> dict[str, Any]:
    if not all("=" in pair for pair in args.column):
        raise ValueError("--column takes KEY=NAME, as in --column tool=function.")
    return {"columns": dict(pair.split("=", 1) for pair in args.column) or None, "encoding": args.encoding}


def _lab(args: argparse.Namespace) -> int:
    from workbench.captures.sample import path_or_sample
    from workbench.views.lab import serve

    source = args.capture and os.path.abspath(path_or_sample(args.capture))
    serve(source, _reading(args), args.folder, args.port, not args.no_browser)
    return 0


def _replay(args: argparse.Namespace) -> int:
    import workbench as wb
    from workbench.insights import baseline
    from workbench.replaying.trial import Options, Trial
    from workbench.views import printed

    if args.jobs == 0:
        raise ValueError("--jobs takes a number of processes, or -1 for one per core.")
    if args.update and not args.baseline:
        raise ValueError("--update needs --baseline FILE.")
    with redirect_stdout(sys.stderr):  # What a callback prints must not get into the JSON.
        capture, candidates, options = _inputs(args, args.candidate or ["stop_on_first_tool"])
        if not args.candidate:
            candidates["Gate()"] = wb.Gate()
        trial = Trial(capture, candidates, Options(n_jobs=args.jobs, network=args.network, **options))
    tables = trial.tables
    changes = None
    if args.update:
        baseline.write_baseline(tables.decisions, args.baseline)
    elif args.baseline:
        changes = baseline.changes(tables.decisions, args.baseline)
    replay = wb.Replay(trial)
    print(printed.as_json(replay, changes) if args.json else printed.for_terminal(replay, tables, changes))
    if args.report:
        replay.report(args.report)
    if args.csv:
        printed.write_tables(replay, args.csv)
    failures = []
    if changes is not None and len(changes):
        failures.append("decisions differ from the baseline")
    if args.fail_on_findings is not None:
        counts = tables.summary[["crashed", *(args.fail_on_findings or FINDINGS)]].sum()
        failures += [f"{count:,} {name}" for name, count in counts.items() if count]
    if len(tables.problems) and (args.baseline or args.fail_on_findings is not None):
        failures.append("some records could not be read")
    if failures:
        print(f"workbench: failed: {', '.join(failures)}.", file=sys.stderr)
    return 1 if failures else 0


def _check(args: argparse.Namespace) -> int:
    import workbench as wb

    with redirect_stdout(sys.stderr):
        capture, candidates, options = _inputs(args, [args.candidate])
        [candidate] = candidates.values()
        checklist = wb.check(candidate, capture, seed=args.seed, only=args.only, skip=args.skip, **options)
    print(checklist.results.to_json(orient="records", indent=2) if args.json else repr(checklist))
    if args.write:
        checklist.write(args.write)
    return int(not checklist.ok)
