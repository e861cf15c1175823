"""What a run's page shows."""

import html
import re
from urllib.parse import unquote

from headrace import cli
from headrace.components import gate, verify_dataset
from headrace.local.page.loops import loop_tables
from headrace.local.records import Record, Round

STEPS = """
from headrace import ClassificationMetrics, Metrics

@component
def fit(depth: int, scores: Output[Metrics], curves: Output[ClassificationMetrics]) -> str:
    scores.log_metric("accuracy", 0.5 + depth / 16)
    curves.log_roc_curve([0, 0.25, 1], [0, depth / 4, 1], [1, 0.5, 0])
    curves.log_confusion_matrix(["cat", "<dog>"], [[41, 7], [3, 59]])
    return f"<b>{depth}</b>"

@component
def publish(name: str):
    raise ValueError(f"no room for {name}")
"""
FLOW = """
with dsl.ParallelFor([1, 3]) as depth:
    fit(depth=depth)
publish(name="<script>").set_display_name("Publish the best")
"""


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def test_the_page_has_the_cause_first_then_scores_curves_and_values(project):
    project.define(STEPS, FLOW)
    run = project.run(fails=True)
    text = text_of(run.page)
    parts = [
        "Publish the best (publish) failed: ValueError: no room for <script>",
        "Loop of fit Round Item accuracy Output State",
        "0 1 0.5625 <b>1</b> succeeded",
        "1 3 0.6875 <b>3</b> succeeded",
        "fit[1], area 0.750",
        "Confusion matrix of fit[",
        "Timeline",
        "Inputs name <script>",
    ]
    assert [text.index(part) for part in parts] == sorted(text.index(part) for part in parts)
    assert not re.search("<b>1|<dog>|for <script>", run.page)
    links = re.findall(r'href="([^"#:]+)"', run.page)
    assert links
    assert all((run.folder / unquote(link)).exists() for link in links)


WARNING_STEPS = """
import logging, warnings

@component
def tidy():
    logging.info("all is well")
    logging.warning("3 rows have no label")
    warnings.warn("<age> is negative")
    warnings.warn_explicit("a library's", UserWarning, "/env/site-packages/library.py", 1)
"""


def test_warnings_are_under_the_tasks_line_and_at_the_top_also_when_it_is_reused(project, caplog):
    caplog.set_level("INFO", "headrace")
    project.define(WARNING_STEPS, "tidy().set_display_name('Tidy up')")
    for start, state in ((project.run, "succeeded"), (project.resume, "reused")):
        caplog.clear()
        text = text_of(start().page)
        line, *under = (" ".join(message.split()) for message in caplog.messages)
        assert line.startswith(f"{state} Tidy up (tidy)")
        assert under == ["warning: 3 rows have no label", "warning: <age> is negative"]
        assert re.search(r"(?i)warning \d tasks? succeeded .* There are 2 warnings. Warnings", text)
        assert text.index("Tidy up (tidy) <age> is negative") < text.index("Timeline")


def test_a_built_in_report_gives_its_warnings_to_a_run_and_a_command_prints_them_once(run, tmp_path, capsys):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/train.parquet").write_text("not Parquet")
    done = run(verify_dataset, dataset_uri=tmp_path / "data", allow_damaged=True, check_contents=True)
    cause = next(w for w in done.records[0].warnings if w.startswith("train.parquet: ")).partition(": ")[2]
    assert cause in text_of((done.folder / "index.html").read_text())
    words = ["verify-dataset", str(tmp_path / "data"), "--allow-damaged", "--check-contents"]
    capsys.readouterr()
    assert cli._run(words) == 0
    printed = "".join(capsys.readouterr())
    assert " ".join(printed.split()).count(cause) == 1


def test_a_closed_gate_gives_its_cause_once_above_the_values(run):
    text = text_of((run(gate, passed="false", message="a.csv is cut").folder / "index.html").read_text())
    above = text[: text.index("Parameters")]
    assert "gate failed: a.csv is cut Files of gate log" in above
    assert above.count("a.csv is cut") == 1


def test_a_loops_table_counts_the_columns_that_it_leaves_out(tmp_path):
    outputs = {f"score{number:02}": number for number in range(43)}
    record = Record("fit[0]", ("fit",), 0, "succeeded", rounds=(Round(("loop",), 0, 1),), outputs=outputs)
    (table,) = loop_tables([record], tmp_path)
    assert "3 more columns not shown" in table.title
    assert sum(column.startswith("score") for column in table.columns) == 40
