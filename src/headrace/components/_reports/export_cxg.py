"""The reports of export-cxg and update-cxg."""

from collections.abc import Mapping, Sequence

from headrace.cxg import Change, Export, Update
from headrace.cxg.export import Preview
from headrace.phrases import counted, human_bytes
from headrace.reports import Facts, Page, Scatter, Table

_ROW_CHARACTERS = 200


def export_report(result: Export, sample: Preview, facts: Mapping[str, str]) -> Page:
    """Describes a new CXG. Of `facts`, empty ones are left out."""
    density = f"{result.nnz:,} ({result.nnz / (result.n_obs * result.n_var):.1%})"
    verdict = f"Exported {_shape(result)} and read them back"
    return _page("export-cxg", verdict, result, sample, {**facts, "Non-zeros": density})


def update_report(result: Update, sample: Preview, facts: Mapping[str, str]) -> Page:
    """Describes an updated CXG."""
    verdict = f"Updated the annotations of {_shape(result)} and read them back"
    reused = {"Linked or copied unchanged": human_bytes(result.reused_bytes)}
    return _page("update-cxg", verdict, result, sample, {**facts, **reused})


def _shape(result: Export | Update) -> str:
    return f"{counted(result.n_obs, 'cell')} by {counted(result.n_var, 'gene')}"


def _page(
    name: str, verdict: str, result: Export | Update, sample: Preview, facts: Mapping[str, str]
) -> Page:
    serious = [change for change in result.changes if _is_serious(change)]
    routine = [change for change in result.changes if not _is_serious(change)]
    verdict += f", with {counted(len(serious), 'thing')} to check." if serious else "."
    plotted = result.embeddings[0] + (f" by {sample.column}" if sample.column else "")
    plotted += f", {len(sample.x):,} of the cells" if len(sample.x) < result.n_obs else ""
    about = {
        "Title": result.title,
        **facts,
        "Size": human_bytes(result.num_bytes),
        "Embeddings": ", ".join(result.embeddings),
    }
    published = [("obs", names) for names in _in_rows(result.obs_columns)]
    published += [("var", names) for names in _in_rows(result.var_columns)]
    return Page(
        name,
        "warning" if serious else "ok",
        verdict,
        [
            _table("To check", serious),
            Facts("The CXG", {name: value for name, value in about.items() if value}),
            Table("Published columns", ("Table", "Columns"), published),
            Scatter(plotted, sample.x, sample.y, sample.labels, sample.colors),
            _table("Other changes", routine),
        ],
        [
            f"{element}: {detail}" if kind == "warning" else f"{element} ({kind}): {detail}"
            for kind, element, detail in _rows(serious)
        ],
    )


def _in_rows(names: Sequence[str]) -> list[str]:
    """Puts several names in each row, because a report limits both the number of rows and their length."""
    rows: list[str] = []
    for name in names:
        if rows and len(rows[-1]) + len(name) < _ROW_CHARACTERS:
            rows[-1] += f", {name}"
        else:
            rows.append(name)
    return rows


def _is_serious(change: Change) -> bool:
    if change.kind == "rounded":
        return not change.element.startswith(("obs/", "var/"))
    return change.kind in ("summed", "filled", "dropped", "warning")


def _table(title: str, changes: list[Change]) -> Table:
    return Table(title, ("Change", "Element", "Detail"), _rows(changes))


def _rows(changes: list[Change]) -> list[tuple[str, str, str]]:
    """Elements with the same change share a row, so that a long table still lists every one."""
    elements: dict[tuple[str, str], list[str]] = {}
    for change in changes:
        elements.setdefault((change.kind, change.detail), []).append(change.element)
    return [(kind, row, detail) for (kind, detail), names in elements.items() for row in _in_rows(names)]
