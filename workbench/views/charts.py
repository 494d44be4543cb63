"""Altair charts that draw without a network, in a saved notebook too. Their Vega-Lite is in `templates/charts.toml`."""

import base64
from typing import Any

import altair as alt
import pandas as pd
import vl_convert

from workbench.markup import colour, read_toml, shown
from workbench.views.bars import Bars
from workbench.views.over_time import OverTime

_MOST = 30


class Chart(alt.VConcatChart):
    """Displays as an image, because Altair's own renderers load their scripts from a CDN."""

    def _repr_mimebundle_(self, *args: Any, **kwargs: Any) -> Any:
        spec = self.to_dict()
        # The SVG uses the reader's fonts. An untrusted notebook shows only the PNG.
        png = base64.b64encode(vl_convert.vegalite_to_png(spec, scale=1.5)).decode()
        svg = vl_convert.vegalite_to_svg(spec)
        width = int(float(svg.partition('width="')[2].partition('"')[0]))
        return {"image/svg+xml": svg, "image/png": png, "text/plain": "<Chart>"}, {"image/png": {"width": width}}


def bar_chart(sections: list[Bars], empty: str) -> Chart:
    """What the `bars` macro draws. `empty` is the title if there is nothing to draw."""
    if not sections:
        return _stack([], title=empty)
    parts = []
    longest = max(bars.counts.max().max() for bars in sections)
    for title, counts, outcome in sections:
        rows = pd.DataFrame({"count": counts.head(_MOST).unstack()}).reset_index(names=["column", "label"])
        codes = rows.label.str.split(" · ").str[-1] if outcome else rows.column
        names = rows.column if outcome else rows.column.map(shown)
        rows = rows.assign(colour=codes.map(colour), column=names, order=rows.index, longest=longest)
        if len(counts) > _MOST:
            title += f" (the first {_MOST} of {len(counts):,})"
        parts.append(_part("bars", rows, title))
    return _stack(parts)


def timeline_chart(time: OverTime, candidate: str, tool: str | None) -> Chart:
    counts, rises = time.chosen(candidate, tool)
    if counts.empty and rises.empty:
        raise ValueError("There are no timed decisions to draw. Does the capture have timestamps?")
    counts = counts.assign(end=counts.time + time.period, colour=counts.reason.map(colour))
    parts = [_part("timeline", rows, f"{name} (UTC)") for name, rows in counts.groupby("series")]
    if len(rises):
        rises = rises.assign(end=time.starts[-1] + time.period, colour=rises.reason.map(colour))
        parts.append(_part("changes", rises.head(_MOST), "sudden changes"))
    return _stack(parts, resolve={"scale": {"x": "shared", "color": "independent"}})


def confusion_chart(confusion: pd.DataFrame) -> Chart:
    """From counts by `candidate`, `label` and `decided`."""
    return _stack([_part("confusion", confusion, "Decisions against labels")])


def _part(name: str, rows: pd.DataFrame, title: Any) -> Any:
    spec = read_toml("charts")[name] | {"title": title, "data": {"values": []}}
    return alt.Chart.from_dict(spec).properties(data=rows)


def _stack(parts: list[Any], **options: Any) -> Chart:
    return Chart(vconcat=parts, **read_toml("charts")["page"], **options)
