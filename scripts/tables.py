#!/usr/bin/env python3
"""Measures models of a CSV table with a header, each trained with no flags.

    tables.py fill KIND TABLE COLUMN...      blanks a quarter of each column in turn, and fills it
    tables.py sample TABLE COLUMN...         sets an rbm's samples of these columns beside the data
    tables.py shuffle TABLE                  tells unseen rows from ones with each column shuffled

Flags after `--` go to `spinglass train`. Needs numpy.
"""

import csv
from pathlib import Path

import numpy as np
from desk import Desk, run_one_of

RANDOM = np.random.default_rng(0)


def parse(text: str) -> tuple[list[str], np.ndarray]:
    header, *rows = csv.reader(text.splitlines(), delimiter=max(",;", key=text.count))
    return header, np.array(rows, dtype=object)


def write(path: Path, header: list[str], rows: np.ndarray) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def numbers(text: str, columns: tuple[str, ...]) -> np.ndarray:
    header, rows = parse(text)
    cells = rows[:, [header.index(column) for column in columns]]
    return np.where(cells == "NA", "nan", cells).astype(float)


def fill(desk: Desk, kind: str, table: str, *columns: str) -> None:
    for column in columns:
        text = Path(table).read_text()
        (header, rows), truth = parse(text), numbers(text, (column,))[:, 0]
        known = np.flatnonzero(~np.isnan(truth))
        blanked = RANDOM.choice(known, len(known) // 4, replace=False)
        rows[blanked, header.index(column)] = ""
        gaps = write(desk.folder / "gaps.csv", header, rows)
        took = desk.train(kind, gaps)
        misses = (numbers(desk.run("fill", desk.model, gaps), (column,))[:, 0] - truth)[blanked]
        error = np.sqrt(np.mean(misses**2)) / np.nanstd(truth)
        print(f"{column}: RMS error {error:.2f} of its standard deviation; {took}")


def sample(desk: Desk, table: str, *columns: str) -> None:
    took, data = desk.train("rbm", table), numbers(Path(table).read_text(), columns)
    data = data[~np.isnan(data).any(1)]
    drawn = numbers(desk.run("sample", desk.model, "--count=5000"), columns)
    spreads = np.abs(drawn.std(0) / data.std(0) - 1).max()
    correlations = np.abs(np.corrcoef(drawn.T) - np.corrcoef(data.T)).max()
    print(f"standard deviations within {spreads:.1%}, correlations {correlations:.3f}; {took}")


def shuffle(desk: Desk, table: str) -> None:
    header, rows = parse(Path(table).read_text())
    train, test = np.array_split(RANDOM.permutation(rows), 2)
    took = desk.train("autoencoder", write(desk.folder / "train.csv", header, train))
    real, shuffled = (
        desk.rows("score", write(desk.folder / "test.csv", header, rows))
        for rows in [test, RANDOM.permuted(test, axis=0)]
    )
    print(f"AUC {(real < shuffled.T).mean():.3f}; {took}")


if __name__ == "__main__":
    run_one_of([fill, sample, shuffle], __doc__)
