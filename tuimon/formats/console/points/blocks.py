"""The two shapes that span lines: rows under a header, and a box with one name and value to a line."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tuimon.formats.console.shapes import (
    BATCH,
    EPOCH,
    EPOCHS,
    STEP,
    TOTAL_OF,
    Key,
    Kind,
    Lines,
    Shape,
    merge,
    of_kind,
)
from tuimon.formats.console.vocabulary import DIALECT, key_of, names_measure, split_and_name
from tuimon.formats.dialects.naming import canonical
from tuimon.model.arrays import Floats
from tuimon.schema import VAL

_SUMMARY_ROWS = ("", "all")  # other first cells name one class of many
_PARTS_OF_A_LOSS = ("box", "obj", "cls", "giou", "dfl", "seg")  # as detectors head their columns
# Of a box's counters, the first of these is its step.
_BOX_STEPS = (
    *("total_timesteps", "totalenvinteracts", "timesteps", "timestepssofar", "env_steps"),
    *DIALECT.step,
    *DIALECT.spare_step,
)


def read_tables(found: Sequence[Lines]) -> Iterator[Lines]:
    """Rows of cells, named by the latest header that has as many columns."""
    headers = of_kind(found, Kind.HEADER)
    for rows in found:
        if rows.shape.kind != Kind.CELLS or rows.shape.label not in _SUMMARY_ROWS:
            continue
        width = len(rows.metrics) + bool(rows.shape.label)
        fitting = [header for header in headers if header.shape.label.count("\t") + 1 == width]
        if not fitting:
            continue
        latest = np.array([head.latest_position(rows.position) for head in fitting])
        for number, header in enumerate(fitting):
            under = (latest.argmax(axis=0) == number) & (latest[number] >= 0)
            titles = header.shape.label.split("\t")
            if under.any() and not (rows.shape.label and canonical(titles[0]) in DIALECT.epoch):
                yield _named(rows.take(under), titles)


def _named(rows: Lines, titles: list[str]) -> Lines:
    columns: dict[Key, Floats] = {}
    split, group = VAL if rows.shape.label else "", ""
    for key, column in rows.columns.items():
        if not key.name.isdigit():
            columns[key] = column
            continue
        title = titles[int(key.name)]
        if title.count("(") != title.count(")"):  # "Box(P  R)  Mask(P  R)"
            opened, _, title = title.replace(")", "").rpartition("(")
            group = opened or group
        role = EPOCH if canonical(title) in (*DIALECT.epoch, "e") else STEP if _is_step(title) else None
        if role:
            columns[TOTAL_OF[role] if key.is_mean else role] = column
        elif not key.is_mean and (not split or names_measure(title) or len(title) == 1):
            own, name = split_and_name(f"{title}_loss" if title.lower() in _PARTS_OF_A_LOSS else title)
            # As "accuracy" after "valid_loss" does, a score goes with the column before it.
            follows = names_measure(title) and any(known.split == VAL for known in list(columns)[-1:])
            named = Key(name or title, own or split or (VAL if follows else ""))
            if named in columns and group:
                named = named._replace(name=f"{group}/{named.name}")
            # A line above may head the same titles "Train" and "Valid".
            columns.setdefault(named._replace(split=VAL) if named in columns else named, column)
    is_redrawn = EPOCHS in columns and STEP not in columns
    kind = Kind.MEAN_BAR if BATCH in columns or is_redrawn else Kind.PAIRS
    return replace(rows, shape=Shape(kind, tuple(columns), "", split), columns=columns)


def _is_step(title: str) -> bool:
    return canonical(title).strip("#") in (*DIALECT.step, *DIALECT.spare_step)


def read_boxes(found: Sequence[Lines]) -> Iterator[Lines]:
    """One row for each box. A name goes by the heading above it: `rollout/` and `ep_rew_mean`."""
    rules = of_kind(found, Kind.RULE)
    entries = of_kind(found, Kind.BOXED)
    if not rules or not entries:
        return
    borders = merge(rules)
    groups = [lines for lines in found if lines.shape.kind == Kind.GROUP and lines.shape.label.endswith("/")]
    numbered = [lines.with_columns({STEP: np.full(len(lines), float(n))}) for n, lines in enumerate(groups)]
    headings = merge(numbered) if groups else None
    printed: dict[str, Floats] = {}
    for entry in entries:
        box = borders.latest(entry.position)
        group = np.full(len(entry), -1)
        if headings:
            above = headings.latest(entry.position)
            inside = (above >= 0) & (headings.position[above] > borders.position[box])
            group[inside] = headings.columns[STEP][above[inside]]
        ((key, values),) = entry.columns.items()
        closed = (box >= 0) & (box < len(borders) - 1)
        for number in np.unique(group[closed]).tolist():
            name = (groups[number].shape.label if number >= 0 else "") + key.name
            rows = closed & (group == number)
            printed.setdefault(name, np.full(len(borders), np.nan))[box[rows]] = values[rows]
    by_word = {canonical(name.rpartition("/")[2]): name for name in printed}
    step = next((by_word[word] for word in (*_BOX_STEPS, *DIALECT.epoch) if word in by_word), None)
    if step is not None:
        columns = {STEP if name == step else key_of(name): column for name, column in printed.items()}
        boxes = Lines(Shape(Kind.PAIRS, tuple(columns)), entries[0].example, borders.position, columns)
        yield boxes.take(~np.isnan(columns[STEP]))
