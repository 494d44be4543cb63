"""Values that display themselves in a notebook."""

import re
from typing import Any

from markupsafe import Markup

from workbench.insights.score import Scored
from workbench.markup import render


class Html:
    """Something to look at."""

    def __init__(self, html: Markup) -> None:
        self.html = html

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        lines = [Markup(block).striptags() for block in re.split("</(?:div|pre|tr)>", self.html.replace("&nbsp;", ""))]
        return "\n".join(filter(None, lines))


class Score(Scored):
    """Decisions against labels, from `Replay.score`."""

    def chart(self) -> Any:
        """An Altair chart of how often each label met each decision."""
        from workbench.views import charts

        return charts.confusion_chart(self.confusion)

    def _repr_html_(self) -> str:
        return render("score.html", scored=self, cell_act=None, on=None)
