import base64
import html
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from headrace import Output, component
from headrace.errors import CheckFailedError, DefinitionError, InputError
from headrace.reports import Report
from headrace.testing import run


def page(fill, **inputs):
    @component
    def describe_rows(report: Output[Report]):
        fill(report)

    artifact = run(describe_rows, **inputs).artifacts["report"]
    assert artifact.schema_title == "system.HTML"
    return Path(artifact.path).read_text()


def cells(text):
    return [html.unescape(cell) for cell in re.findall(r"<t[hd](?: [^>]*)?>(.*?)</t[hd]>", text)]


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (pd.DataFrame({"year": [2026], "score": [0.99996]}), None),
        (pd.Series([0.99996], pd.Index([2026], name="year"), name="score"), None),
        (pa.table({"year": [2026], "score": [0.99996]}), None),
        ([{"year": np.int64(2026), "score": np.float64(0.99996)}], None),
        (pd.DataFrame({"score": [0.99996], "other": [1], "year": [2026]}), ["year", "score"]),
        (pa.table({"score": [0.99996], "year": [2026]}), ["year", "score"]),
        (zip([2026], [0.99996], strict=True), ["year", "score"]),
    ],
)
def test_a_table_is_made_of_whatever_holds_rows(rows, columns):
    assert cells(page(lambda r: r.table("T", rows, columns))) == ["year", "score", "2026", "0.99996"]


def test_an_array_needs_no_names_and_a_fact_of_none_is_shown():
    assert cells(page(lambda r: r.table("T", np.array([[5, 6], [7, 8]])))) == list("015678")
    assert "<dt>max_depth</dt><dd>None</dd>" in page(lambda r: r.facts("F", {"max_depth": None}))


def test_a_long_table_says_how_much_is_shown():
    text = page(lambda r: r.table("T", pd.DataFrame({"n": range(100_000)})))
    assert "The first 500 of 100,000" in text
    assert "<h1>describe-rows</h1>" in text


def test_users_text_stays_text():
    odd = '<script>alert(1)</script><img src="x" onerror="y">{{ 7 * 7 }}'

    def fill(report):
        report.title = odd
        report.facts(odd, {odd: odd, "pair": (odd, odd)})
        report.table(odd, pd.DataFrame({odd: [odd]}, index=[odd]))
        report.bars(odd, pd.Series({odd: 2}))
        report.markdown(f"**bold** {odd} [a](javascript:alert(1)) ![b](https://example.org/b.png)")

    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes).get("href", "")))
    parser.feed(text := page(fill))
    assert ("strong", "") in tags
    assert not [tag for tag, link in tags if tag in ("script", "img") or "javascript" in link]
    assert text.count("{{ 7 * 7 }}") >= 12


def test_a_figure_is_inside_the_page():
    from matplotlib.figure import Figure

    text = page(lambda r: r.figure("F", Figure((1, 1)).subplots()))
    assert base64.b64decode(re.search('base64,(.*?)"', text)[1]).startswith(b"\x89PNG")


def test_a_failed_task_keeps_its_report_and_logs_it(tmp_path, capsys):
    def fill(report):
        report.facts("Found", {"duplicates": 3})
        raise CheckFailedError("duplicates")

    with pytest.raises(CheckFailedError):
        page(fill, out=tmp_path)
    assert "<dd>3</dd>" in (tmp_path / "report").read_text()
    assert "duplicates  3" in capsys.readouterr().err


@pytest.mark.parametrize(
    "fill",
    [
        lambda r: r.table("T", [[1, 2]]),
        lambda r: r.table("T", [{"score": 1}], ["scroe"]),
        lambda r: r.table("T", [[1, 2]], ["a"]),
        lambda r: r.table("T", {"a": [1]}),
        lambda r: r.table("T", pd.DataFrame({"a": [1]}), ["b"]),
        lambda r: r.facts("T", [1]),
        lambda r: r.bars("T", {"a": float("nan")}),
        lambda r: r.figure("T", "plot.png"),
    ],
)
def test_a_wrong_section_is_refused_by_its_title(fill):
    with pytest.raises(InputError, match="'T'"):
        fill(Report())


def test_a_report_is_not_an_input():
    def read(report: Report): ...

    with pytest.raises(DefinitionError, match=r"Output\[\.\.\.\]"):
        component(read)
