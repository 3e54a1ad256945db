"""A report as the paper's two tables, in Markdown, CSV and LaTeX."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from itemtune_service.schemas.report import Report, SearchSummary
from itemtune_trainer.atomic_files import write_atomically
from itemtune_trainer.evaluation.results import Measure
from itemtune_trainer.models.registry import get_family

TABLE_1_TITLE = "Table 1. Next-event prediction"
TABLE_1_ROWS = ("defaults", "fixed_alpha", "fully_optimised", "meta_published", "meta_optimised")
TABLE_2_ROWS = ("fully_optimised", "meta_optimised")
SLICE_TITLES = {"count_0": "pair count 0", "count_below_3": "pair count below 3"}
LATEX_ESCAPES = str.maketrans(
    {"±": r"$\pm$", "α": r"$\alpha$", "\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}"}
    | {character: "\\" + character for character in "&%$#_{}"}
)


class MetricFormat(NamedTuple):
    header: str
    scale: int
    digits: int


METRIC_FORMATS = {"hr": MetricFormat("HR@{} (%)", 100, 2), "ndcg": MetricFormat("NDCG@{}", 1, 3)}


@dataclass(frozen=True)
class ScoreCell:
    mean: str = ""
    margin: str = ""
    """The half-width of the 95% interval over the retrainings."""

    @classmethod
    def from_measure(cls, measure: Measure | None, metric_format: MetricFormat) -> ScoreCell:
        if measure is None:
            return cls()
        _, scale, digits = metric_format
        margin = ""
        if measure.seed_interval:
            low, high = measure.seed_interval
            margin = f"{scale * (high - low) / 2:.{digits}f}"
        return cls(f"{scale * measure.mean:.{digits}f}", margin)

    def __str__(self) -> str:
        return " ± ".join(filter(None, (self.mean, self.margin)))


type TableRow = dict[str, ScoreCell | str]


@dataclass(frozen=True)
class PaperTable:
    caption: str
    rows: list[TableRow]
    notes: list[str]

    def to_markdown(self) -> str:
        lines = self._list_lines()
        if lines:
            lines.insert(1, ["---"] * len(lines[0]))
        body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return "\n\n".join(filter(None, (f"**{self.caption}**", body, *self.notes))) + "\n"

    def to_latex(self) -> str:
        cells = self._list_lines() or [[""]]
        header, *body = (
            " & ".join(cell.translate(LATEX_ESCAPES) for cell in line) + r" \\" for line in cells
        )
        lines = [
            r"\begin{table}",
            rf"\caption{{{' '.join([self.caption, *self.notes]).translate(LATEX_ESCAPES)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}",
            *(r"\hline", header, r"\hline", *body, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def write_csv(self, path: Path) -> None:
        rows = [dict(_split_score_cells(row)) for row in self.rows]
        with path.open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file).writerows([*rows[:1], *(row.values() for row in rows)])

    def _list_lines(self) -> list[list[str]]:
        """Return the header and the rows as text, or nothing if there are no rows."""
        if not self.rows:
            return []
        return [list(self.rows[0]), *([str(cell) for cell in row.values()] for row in self.rows)]


def write_paper_tables(report: Report, dataset_name: str, output_directory: Path) -> str:
    """Write both tables in each format, and return their Markdown."""
    name = "".join(each if each.isalnum() or each in "._-" else " " for each in dataset_name)
    tables = {"table1": _build_table_1(report, name), "table2": _build_table_2(report, name)}
    for stem, table in tables.items():
        for suffix, text in {"md": table.to_markdown(), "tex": table.to_latex()}.items():
            with write_atomically(output_directory / f"{stem}.{suffix}") as temporary_path:
                temporary_path.write_text(text, encoding="utf-8")
        with write_atomically(output_directory / f"{stem}.csv") as temporary_path:
            table.write_csv(temporary_path)
    return "\n".join(table.to_markdown() for table in tables.values())


def _build_table_1(report: Report, dataset_name: str) -> PaperTable:
    best, family = report.rows["best"], get_family()
    cutoffs = [metric.removeprefix("hr@") for metric in best.test if metric.startswith("hr@")]
    symbols = {
        name: declaration.symbol
        for name, declaration in family.parameters_type.get_declarations().items()
        if name in family.named_spaces["paper"]
    }
    rows = []
    for row in filter(None, map(report.rows.get, TABLE_1_ROWS)):
        cells: TableRow = {"Model": row.title}
        for cutoff in cutoffs:
            for metric, metric_format in METRIC_FORMATS.items():
                cell = ScoreCell.from_measure(row.test[f"{metric}@{cutoff}"], metric_format)
                cells[metric_format.header.format(cutoff)] = cell
        rows.append(cells | {symbol: str(row.params[name]) for name, symbol in symbols.items()})
    caption = (
        f"{TABLE_1_TITLE} on {dataset_name}: {report.pairs.test:,} test pairs, "
        f"mean and 95% interval of {len(best.seeds)} retrainings."
    )
    notes = [f"No row {name}: {reason}" for name, reason in report.unavailable.items()]
    return PaperTable(caption, rows, [_describe_search(report.search), *notes])


def _build_table_2(report: Report, dataset_name: str) -> PaperTable:
    rows = []
    for row in filter(None, map(report.rows.get, TABLE_2_ROWS)):
        cells: TableRow = {"Model": row.title}
        for name, title in SLICE_TITLES.items():
            cold_start = row.cold_start[name]
            cell = ScoreCell.from_measure(cold_start.test.get("hr@10"), METRIC_FORMATS["hr"])
            cells[f"{title} ({cold_start.pairs:,} pairs)"] = cell
        rows.append(cells)
    return PaperTable(f"Table 2. Cold start on {dataset_name}: HR@10 (%).", rows, [])


def _describe_search(search: SearchSummary) -> str:
    tried_count = search.completed + search.failed
    if search.points is None:
        return f"The search tried {tried_count:,} points."
    return (
        f"The search covered {tried_count:,} of the grid's {search.points:,} points "
        f"({tried_count / search.points:.1%})."
    )


def _split_score_cells(row: TableRow) -> Iterator[tuple[str, str]]:
    """Yield a row's columns with separate columns for each mean and its margin."""
    for header, cell in row.items():
        if isinstance(cell, ScoreCell):
            yield from ((header, cell.mean), (f"{header} ±", cell.margin))
        else:
            yield header, cell
