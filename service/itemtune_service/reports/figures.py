"""The one definition of each figure, for pages and for files."""

import io
import math
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from itemtune_service.schemas.analyses import Curve, Effect, Effects, HeatMap, ImageFormat
from itemtune_trainer.models.parameters import Value

BLUE, GREY, ORANGE = "#1f5fbf", "#6b7280", "#c2570c"
FIGURE_INCHES = (5.6, 3.4)
PANEL_WIDTH_INCHES, PANEL_HEIGHT_INCHES = 3.5, 2.5
MAX_PANEL_COLUMNS = 3
MAX_LABELLED_CELLS = 8
"""A heat map with more rows or columns shows no numbers in its cells."""
MAX_HORIZONTAL_LABEL_LENGTH = 30
MAX_CACHED_FIGURES = 64
STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.edgecolor": "#c5cbd5",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "axes.titleweight": "bold",
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
    "grid.color": "#eceef2",
    "legend.frameon": False,
    **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), "#4a5363"),
}

_render_lock = threading.Lock()  # Matplotlib's style and font caches are global
_image_cache: dict[tuple[str, ImageFormat], bytes] = {}


def render_figure(draw: partial[None], image_format: ImageFormat) -> bytes:
    """Render a `draw_` function with its data bound. Its `repr` is the key of an LRU cache."""
    key = repr(draw), image_format
    with _render_lock:
        _image_cache[key] = _image_cache.pop(key, b"") or _render_uncached(draw, image_format)
        if len(_image_cache) > MAX_CACHED_FIGURES:
            del _image_cache[next(iter(_image_cache))]
        return _image_cache[key]


def _render_uncached(draw: partial[None], image_format: ImageFormat) -> bytes:
    with matplotlib.rc_context(STYLE), io.BytesIO() as image:
        figure = Figure(figsize=FIGURE_INCHES, dpi=130, layout="constrained")
        draw(figure)
        figure.savefig(image, format=image_format)
        return image.getvalue()


def draw_counts(distribution: Sequence[tuple[int, int]], figure: Figure) -> None:
    axes = figure.add_subplot(xlabel="Items, from the most frequent", ylabel="Events")
    axes.loglog(*zip(*distribution, strict=True), color=BLUE)


def draw_curve(curve: Curve, reference_scores: Mapping[str, float], figure: Figure) -> None:
    """Draw the best score against CPU time, with a line for each of `reference_scores`."""
    axes = figure.add_subplot(xlabel="CPU seconds of trials")
    _label_score_axis(axes, curve.objective)
    if curve.steps:
        seconds, scores = zip(*curve.steps, strict=True)
        improvements = slice(-1)  # the last step only extends the line to the last trial
        axes.step(
            seconds, scores, ".-", where="post", markevery=improvements, c=BLUE, label="Best trial"
        )
    for (title, score), colour in zip(reference_scores.items(), (ORANGE, GREY), strict=False):
        axes.axhline(score, color=colour, linestyle="--", linewidth=1, label=title)
    axes.set_xlim(left=0)
    if curve.steps:
        figure.legend(loc="outside upper left", ncols=3, fontsize="small")


def draw_effects(effects: Effects, titles: Mapping[str, str], figure: Figure) -> None:
    """Draw a panel for each parameter, the most important first, all on one scale."""
    names = effects.sort_names_by_importance()
    row_count = math.ceil(len(names) / MAX_PANEL_COLUMNS) or 1
    column_count = math.ceil(len(names) / row_count)
    if len(names) > 1:
        figure.set_size_inches(PANEL_WIDTH_INCHES * column_count, PANEL_HEIGHT_INCHES * row_count)
    for index, name in enumerate(names):
        effect = effects.parameters[name]
        axes = figure.add_subplot(row_count, column_count, index + 1)
        _label_score_axis(axes, effects.objective)
        axes.set_title(titles[name])
        if len(names) > 1 and effect.importance is not None:
            importance = f"importance {effect.importance:.0%}"
            axes.set_title(importance, loc="right", color=GREY, fontweight="normal")
        if index > 0:
            axes.sharey(figure.axes[0])
        if index % column_count > 0:
            axes.set_ylabel("")
        _draw_effect(effect, axes)


def draw_heat_map(heat_map: HeatMap, x_title: str, y_title: str, figure: Figure) -> None:
    axes = figure.add_subplot(xlabel=x_title, ylabel=y_title)
    axes.grid(visible=False)
    if heat_map.best:
        scores = np.array(heat_map.best, float)
        mesh = axes.pcolormesh(scores, cmap="viridis", edgecolor="white", linewidth=0.5)
        label = f"Best validation {heat_map.objective.upper()}"
        figure.colorbar(mesh, label=label, format=PercentFormatter(1))
        if max(scores.shape) <= MAX_LABELLED_CELLS:
            midpoint = (np.nanmin(scores) + np.nanmax(scores)) / 2
            for row, column in np.argwhere(~np.isnan(scores)):
                colour = "black" if scores[row, column] > midpoint else "white"
                text = f"{100 * scores[row, column]:.1f}"
                axes.text(column + 0.5, row + 0.5, text, c=colour, size=8, ha="center", va="center")
    for axis, values, max_ticks in ((axes.xaxis, heat_map.x, 7), (axes.yaxis, heat_map.y, 12)):
        step = 1 + len(values) // max_ticks
        axis.set_ticks(np.arange(len(values))[::step] + 0.5, _format_values(values[::step]))


def _draw_effect(effect: Effect, axes: Axes) -> None:
    levels = [level for level in effect.levels if level.best is not None]
    values, scores = [level.value for level in levels], np.array([level.best for level in levels])
    numbers = [value for value in values if not isinstance(value, str)]
    if len(numbers) < len(values):
        labels = _format_values(values)
        axes.plot(labels, scores, "o", color=BLUE)
        axes.margins(x=0.2)
        if len("".join(labels)) > MAX_HORIZONTAL_LABEL_LENGTH:
            axes.tick_params(axis="x", labelrotation=20)
        if effect.default in values:
            _mark_default(values.index(effect.default), effect, axes)
    elif numbers:
        # A line between single trials would mostly show the other parameters.
        has_line = sum(level.trials for level in levels) >= 2 * len(levels)
        axes.plot(numbers, scores, "o-" if has_line else "o", color=BLUE, markersize=4)
        if numbers[0] > 0 and numbers[-1] > 30 * numbers[0]:
            axes.set_xscale("log")
            axes.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
        else:
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=isinstance(numbers[0], int)))
        if not isinstance(effect.default, str) and numbers[0] <= effect.default <= numbers[-1]:
            _mark_default(effect.default, effect, axes)


def _mark_default(x: float, effect: Effect, axes: Axes) -> None:
    loss = f", {100 * effect.loss_at_default:.1f} points behind" if effect.loss_at_default else ""
    axes.axvline(x, color=GREY, linestyle=":", label=f"default{loss}")
    axes.legend(fontsize="small")


def _label_score_axis(axes: Axes, objective: str) -> None:
    axes.set_ylabel(f"Best validation {objective.upper()}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _format_values(values: Sequence[Value]) -> list[str]:
    return [value if isinstance(value, str) else f"{value:.4g}" for value in values]
