"""The table, the bars and the glossary that every page is made of."""

import pandas as pd
import pytest
from markupsafe import Markup
from pages import actions, words

from workbench import markup
from workbench.rules import reasons
from workbench.views.bars import Bars

HOSTILE = "\"'><img src=x onerror=alert(1)> {{ 7 * 7 }}"


def drawn(source, **values):
    return markup.templates().from_string(source).render(values)


def bars(*counts, label="tool_failed"):
    columns = [f"candidate {number}" for number in range(len(counts))]
    return [Bars("Rejected", pd.DataFrame([counts], [label], columns, float), "rejected")]


def test_captured_text_stays_text_in_cells_headings_bars_and_actions():
    frame = pd.DataFrame({HOSTILE: [HOSTILE], "reason": [HOSTILE]}, index=[HOSTILE])
    html = drawn("{{ ui.table(frame, row_act=['open']) }}{{ ui.bars(bars) }}", frame=frame, bars=bars(1, label=HOSTILE))
    assert "<img" not in html
    assert words(html).count(HOSTILE) == 4
    assert actions(html) == [["open", HOSTILE]]


def test_a_cell_is_written_as_its_type_asks():
    row = {"count": 1200, "seconds": 2.54, "tokens_share": 0.125, "gone": pd.NA, "sure": True}
    assert words(drawn("{{ ui.table(frame) }}", frame=pd.DataFrame([row]))).endswith("sure 1,200 2.5 12.5% yes")


def test_a_table_counts_the_rows_that_it_leaves_out():
    assert words(drawn("{{ ui.table(frame, limit=2) }}", frame=pd.DataFrame({"n": range(1, 6)}))) == (
        "n 1 2 and 3 more rows"
    )


def test_headings_and_numbers_other_than_zero_can_carry_actions():
    frame = pd.DataFrame({"tool": ["a", "b"], "runs": [3, 0]}, index=[7, 9])
    html = drawn("{{ ui.table(frame, head_act=['sort'], cell_act=['cell'], fixed=['tool']) }}", frame=frame)
    assert actions(html) == [["sort", "runs"], ["cell", 7, "runs"]]


def test_a_bar_carries_an_action_unless_it_is_zero_or_unknown():
    html = drawn("{{ ui.bars(bars, bar_act=['bar']) }}", bars=bars(0, 1500, None))
    assert actions(html) == [["bar", "candidate 1", "rejected", "tool_failed", ""]]
    assert words(html).endswith("tool_failed 0 1,500 unknown")


@pytest.mark.parametrize(
    "code", [value for name, value in vars(reasons).items() if name.isupper() and isinstance(value, str)]
)
def test_every_outcome_reason_and_finding_is_explained_where_it_is_shown(code):
    assert markup.meaning(code)
    for source in ("{{ ui.table(frame) }}", "{{ ui.bars(bars) }}"):
        html = drawn(source, frame=pd.DataFrame({"reason": [code]}), bars=bars(1, label=code))
        assert f'title="{Markup.escape(markup.meaning(code))}"' in html
