"""A column's title gives its cells away, however the table is printed."""

import json
import random
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from secret_samples import fill

from workbench.rules.redaction import MARKER, redact

DRAW = random.Random(1)
SECRETS = {
    "password": [fill("Kiwi!{a6}{n2}", DRAW), "swordfish42"],
    "api_key": [fill("{a32}", DRAW), fill("{x32}", DRAW)],
}
WRAPS = [str, lambda printed: json.dumps({"stdout": printed})]


def rows_of(table):
    return [list(table), *table.astype(str).to_numpy().tolist()]


def drawn(table, bar, rule, *, pad=" ", edges=True, types=False, rules_between=False):
    """The table as a shell draws it, with `rule` as the line that crosses a cell and a bar."""
    titles, *rows = rows_of(table)
    widths = [max(map(len, column)) for column in zip(titles, *rows, strict=True)]
    edge = bar if edges else ""

    def line(cells):
        return edge + bar.join(pad + cell.ljust(width) + pad for cell, width in zip(cells, widths, strict=True)) + edge

    across = rule[1].join(rule[0] * (width + 2 * len(pad)) for width in widths)
    between = f"\n{across}\n" if rules_between else "\n"
    head = [line(titles), line(["str"] * len(titles))] if types else [line(titles)]
    return "\n".join([*head, across, between.join(map(line, rows)), ""])


def dumped(table):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("users", database, index=False, dtype={"plan": "DECIMAL(10,2)"})
        return "\n".join(database.iterdump())


def numbered(table, sign):
    return "".join(f"{n:6}{sign}{line}\n" for n, line in enumerate(table.to_csv(index=False).splitlines(), 1))


PRINTERS = {
    "pandas": lambda table: table.to_string(),
    "pandas without an index": lambda table: table.drop(columns="name").to_string(index=False),
    "pandas with a named index": lambda table: table.set_index("sku").to_string(),
    "pandas on its side": lambda table: table.T.to_string(),
    "series": lambda table: str(table.set_index("name").filter(SECRETS).squeeze()),
    "columns as dicts": lambda table: str(table.to_dict()),
    "html": lambda table: table.to_html(),
    "html in capitals": lambda table: table.to_html(index=False).replace("<t", "<T").replace("</t", "</T"),
    "html with padding": lambda table: table.to_html().replace("</t", "  </t"),
    "csv": lambda table: table.to_csv(index=False),
    "wide csv": lambda table: table.reindex(columns=[*["address"] * 30, *table], fill_value="Pier-39").to_csv(),
    "csv on its side": lambda table: table.T.to_csv(),
    "csv under cat -n": lambda table: numbered(table, "\t"),
    "csv in a file viewer": lambda table: numbered(table, "→"),
    "padded tsv": lambda table: drawn(table, "\t", ("", ""), pad="", edges=False).replace("\n\n", "\n"),
    "sqlite": lambda table: table.to_csv(sep="|", index=False),
    "markdown": lambda table: drawn(table, "|", "-|"),
    "wide markdown": lambda table: drawn(table.assign(note="a long remark " * 20), "|", "-|"),
    "psql": lambda table: drawn(table, "|", "-+", edges=False),
    "grid": lambda table: drawn(table, "|", "-+", rules_between=True),
    "double grid": lambda table: drawn(table, "║", "═╬", rules_between=True),
    "duckdb": lambda table: drawn(table, "│", "─┼", types=True),
    "polars": lambda table: drawn(table, "┆", "═╪"),
    "one blank and dashes": lambda table: drawn(table, " ", "- ", pad="", edges=False),
    "dump": dumped,
    "copy": lambda table: (
        f"COPY users ({', '.join(table)}) FROM stdin;\n" + table.to_csv(sep="\t", index=False, header=False)
    ),
    "split": lambda table: table.to_json(orient="split"),
    "split and indented": lambda table: table.to_json(orient="split", indent=2),
    "sheet": lambda table: json.dumps({"values": rows_of(table)}, indent=2),
    "tuples": lambda table: str(list(map(tuple, rows_of(table)))),
    "a tuple on each line": lambda table: "\n".join(map(str, map(tuple, rows_of(table)))),
    "psql with nulls": lambda table: drawn(table.assign(note=""), "|", "-+", edges=False),
    "glimpse": lambda table: "".join(f"$ {name:9} <str> {str(list(table[name]))[1:-1]}\n" for name in table),
    "parameters": lambda table: (
        f"[SQL: INSERT INTO users ({', '.join(table)}) VALUES (?, ?, ?, ?, ?)]\n"
        f"[parameters: {list(map(tuple, rows_of(table)[1:]))}]"
    ),
    "a count between": lambda table: json.dumps({"columns": list(table), "count": 2, "rows": rows_of(table)[1:]}),
    "rows first": lambda table: json.dumps({"rows": rows_of(table)[1:], "more": False, "columns": list(table)}),
    "columns as objects": lambda table: json.dumps(
        {"columns": [{"name": name, "type": "text"} for name in table], "rows": rows_of(table)[1:]}
    ),
}


@pytest.mark.parametrize("wrap", WRAPS, ids=["bare", "in JSON"])
@pytest.mark.parametrize("printer", PRINTERS)
@pytest.mark.parametrize("title", SECRETS)
def test_a_secret_column_goes_and_its_neighbours_stay(title, printer, wrap):
    for place in (0, 2, 4):
        table = pd.DataFrame({"sku": ["SKU-2LXE0X", "SKU-MAW6QZ"], "name": ["night job", "etl"], "plan": "pro2024"})
        table["created"] = "2024-01-26"
        table.insert(place, title, SECRETS[title])
        text = wrap(PRINTERS[printer](table))
        first, second = SECRETS[title]
        assert redact(text).value == text.replace(first, MARKER).replace(second, MARKER)


@pytest.mark.parametrize("wrap", WRAPS, ids=["bare", "in JSON"])
@pytest.mark.parametrize(
    "printed",
    [
        lambda table: table.to_string(),
        lambda table: table.set_index("sku").to_string(),
        lambda table: table.set_index("sku").assign(role="etl", age=3).to_string(max_cols=4),
        lambda table: table.to_json(orient="split", date_format="iso"),
        lambda table: table[["sku", "plan", "password"]].to_csv(sep="|", index=False),
    ],
)
def test_a_column_goes_from_a_table_that_is_cut_or_has_dates(printed, wrap):
    first, second = SECRETS["password"]
    table = pd.DataFrame({"sku": ["SKU-2LXE0X", "SKU-MAW6QZ"], "plan": "pro2024", "password": [first, second]})
    text = wrap(printed(table.assign(created=pd.Timestamp("2024-01-26"))))
    assert redact(text).value == text.replace(first, MARKER).replace(second, MARKER)


@pytest.mark.parametrize("wrap", WRAPS, ids=["bare", "in JSON"])
@pytest.mark.parametrize(
    "printed",
    [
        *(PRINTERS[name] for name in ("pandas", "pandas without an index", "rows first", "dump", "duckdb")),
        lambda table: table.to_string(index=False),
    ],
)
def test_two_secret_columns_both_go(printed, wrap):
    table = pd.DataFrame({"name": ["night job", "etl"], "api_key": SECRETS["api_key"], "id": [7, 8]})
    redaction = redact(wrap(printed(table.assign(password=SECRETS["password"]))))
    assert {change.secret for change in redaction.changes} == {*SECRETS["password"], *SECRETS["api_key"]}


def test_rows_that_are_longer_than_their_titles_lose_their_secrets():
    rows = [f"etl   {'Kiwi!42' + 'x' * (length % 5):<15}{'n' * length}" for length in range(1, 60)]
    assert "Kiwi" not in redact("\n".join(["user  password       note", *rows])).value


def test_the_rows_of_a_dump_end_where_another_table_begins():
    text = (
        "CREATE TABLE users (id int, password text);\n"
        "INSERT INTO users VALUES (1, 'swordfish42');\nINSERT INTO orders VALUES (1, 'SKU-2LXE0X');"
    )
    assert redact(text).value == text.replace("swordfish42", MARKER)


@pytest.mark.parametrize(
    "text",
    [
        "1|email|TEXT|0||0\n2|password|TEXT|1||0\n3|api_key|VARCHAR(40)|0||0\n",
        "CREATE TABLE users (password text, id int);\nCREATE TABLE o (sku text, id int);\n"
        "INSERT INTO o VALUES ('SKU-2LXE0X', 1);",
        "| name | type | default |\n|---|---|---|\n| password | string | required |\n",
        "[\n    ('pw', 'pwd'),\n    ('py3', 'py3eval2'),\n]",
        f"shop/api_key.py,sha256={fill('{a43}', DRAW)},2041\n",
        str(pd.Series(["hello", "world"], name="token")),
    ],
)
def test_a_table_that_only_names_a_secret_stays(text):
    assert not redact(text).changes
