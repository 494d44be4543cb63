"""Start JupyterLab on the first notebook."""

import json
import os
import secrets
import shutil
from itertools import chain
from pathlib import Path
from typing import Any

from jupyterlab.labapp import LabApp

from workbench.captures.problem import Problem
from workbench.captures.readers.sources import files, nothing_read, read
from workbench.captures.sample import bundled
from workbench.errors import CaptureError
from workbench.rules.record import Record

FIRST = "1-start-here.ipynb"


def notebooks(folder: Path | None) -> Path:
    """A folder of notebooks to work in: the checkout's own, or copies. A file that is already there is left alone."""
    originals = bundled("notebooks")
    if folder is None and (originals.parent / "pyproject.toml").exists():
        return originals
    folder = folder or Path("workbench-notebooks")
    for original in originals.rglob("[!.]*.ipynb"):
        copy = folder / original.relative_to(originals)
        if not copy.exists() and ".ipynb_checkpoints" not in original.parts:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, copy)
    return folder.absolute()


def serve(capture: str | None, reading: dict[str, Any], folder: Path | None, port: int, browser: bool) -> None:
    """Run JupyterLab until it is stopped. The first notebook loads `capture`, with the options in `reading`."""
    if capture:
        _try_reading(capture, reading)
        os.environ.update(WORKBENCH_CAPTURE=capture, WORKBENCH_READING=json.dumps(reading))
    root = notebooks(folder)
    options = [
        f"--ServerApp.root_dir={root}",
        "--ServerApp.ip=127.0.0.1",
        f"--ServerApp.port={port}",
        f"--IdentityProvider.token={os.environ.get('JUPYTER_TOKEN') or secrets.token_hex(24)}",
        f"--LabApp.default_url=/lab/tree/{FIRST}",
        f"--LabApp.open_browser={browser}",
        # These three would each make a request to the internet.
        "--LabApp.news_url=",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.append("--allow-root")
    server = LabApp.initialize_server(argv=options)  # type: ignore[no-untyped-call]
    server.identity_provider.token_generated = True  # Jupyter then prints the address with its token.
    server.web_app.settings["page_config_hook"] = _without_news_prompt
    server.start()


def _try_reading(capture: str, reading: dict[str, Any]) -> None:
    """Raises CaptureError now, while the command can still be corrected. It stops after one file with results."""
    problems = []
    for entry in chain.from_iterable(read(file, **reading) for file in files(capture)):
        if isinstance(entry, Record):
            return
        if isinstance(entry, Problem):
            problems.append(entry)
    raise CaptureError(f"{nothing_read(problems)}\nHere, write --column tool=NAME --column output=NAME or --encoding.")


def _without_news_prompt(handler: Any, config: dict[str, Any]) -> dict[str, Any]:
    disabled = [*config.get("disabledExtensions", ()), "@jupyterlab/apputils-extension:announcements"]
    return config | {"disabledExtensions": disabled}
