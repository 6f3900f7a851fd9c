#!/usr/bin/env python3
"""Trains a default `rbm` on data with separate modes, and sees whether each gets its share.

    modes.py DATA [CASE,...] [SEED,...]

The cases are clusters, clouds, haplotypes, mushrooms, ferromagnet, ww and shifter, and by default
each is run on the seeds 0 to 4. Generated data is drawn afresh for each seed. DATA is a folder with
sequences/805_SNP_1000G_real.hapt.gz, sequences/WW_domain_MSA.fasta.gz and densities/mushrooms.npz.
It exits with 1 if any run is outside the limits. Needs numpy, pandas, scikit-learn and safetensors.
"""

import gzip
import json
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from desk import Desk
from numpy.random import Generator
from probability import ferromagnets, neighbours
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

SAMPLES = 2000
RESIDUES = "ACDEFGHIKLMNPQRSTVWY-"
# The most that each figure may be off.
LIMITS = {"shares": 0.07, "ais_gap": 0.5, "magnetisation": 0.03, "energy": 0.03}


@dataclass
class Case:
    rows: np.ndarray
    test: np.ndarray
    groups: int


def halves(rows: np.ndarray, groups: int) -> Case:
    return Case(rows[::2], rows[1::2], groups)


def shuffled(rows: np.ndarray, groups: int) -> Case:
    rows = np.random.default_rng(0).permutation(rows)
    return Case(rows[500:], rows[:500], groups)


def clusters(_: Path, random: Generator) -> Case:
    centres = (random.random((4, 200)) < 0.5)[random.choice(4, 4000, p=[0.6, 0.25, 0.1, 0.05])]
    return halves(centres ^ (random.random(centres.shape) < 0.05), 4)


def clouds(_: Path, random: Generator) -> Case:
    centres = random.choice([-3, 3], (2000, 1)) * random.choice([-1, 1], 10)
    return halves(random.normal(centres, 0.5).round(2), 2)


def haplotypes(data: Path, _: Generator) -> Case:
    path = data / "sequences/805_SNP_1000G_real.hapt.gz"
    return shuffled(np.loadtxt(path, usecols=range(2, 807)), 3)


def mushrooms(data: Path, _: Generator) -> Case:
    splits = np.load(data / "densities/mushrooms.npz")
    return Case(splits["train"], splits["test"], 4)


def ferromagnet(_: Path, random: Generator) -> Case:
    return halves(ferromagnets(10_000, 16, 2.0, random).reshape(-1, 256), 2)


def ww(data: Path, _: Generator) -> Case:
    with gzip.open(data / "sequences/WW_domain_MSA.fasta.gz", "rt") as file:
        records = [it.partition("\n")[2].replace("\n", "") for it in file.read().split("\n>")]
    return shuffled(np.array([[RESIDUES.index(letter) for letter in it] for it in records]), 4)


def shifter(_: Path, random: Generator) -> Case:
    first, shifts = random.random((40_000, 8)) < 0.3, random.integers(3, size=40_000)
    second = [np.roll(row, shift - 1) for row, shift in zip(first, shifts, strict=True)]
    return halves(np.hstack([first, second, np.eye(3)[shifts]]), 3)


def save(desk: Desk, make: Callable, rows: np.ndarray, name: str) -> Path:
    if make is not ww:
        return desk.save(rows, name)
    path = desk.folder / f"{name}.fasta"
    letters = np.array(list(RESIDUES))[rows]
    path.write_text("".join(f">{at}\n{''.join(row)}\n" for at, row in enumerate(letters)))
    return path


def shares_off(make: Callable, case: Case, samples: np.ndarray) -> float:
    """The largest difference between the shares of a group in the rows and in the samples."""
    both = [case.rows.astype(np.float64), samples]
    if make is ww:
        both = [np.eye(21)[it.astype(int)].reshape(len(it), -1) for it in both]
    if make is shifter:
        both = [it[:, 16:] for it in both]
    grouping = make_pipeline(PCA(3, random_state=0), KMeans(case.groups, n_init=10, random_state=0))
    grouping.fit(both[0])
    real, drawn = (
        np.bincount(grouping.predict(it), minlength=case.groups) / len(it) for it in both
    )
    return float(np.abs(real - drawn).max())


def observables(rows: np.ndarray) -> np.ndarray:
    grids = rows.reshape(-1, 16, 16)
    return np.array([np.abs(rows.mean(1)).mean(), (grids * neighbours(grids)).mean()])


def run(data: Path, make: Callable[[Path, Generator], Case], seed: int) -> bool:
    case = make(data, np.random.default_rng(seed))
    with tempfile.TemporaryDirectory() as folder:
        desk, one = Desk(folder, [f"--seed={seed}"]), "--threads=1"
        flags = [one, "--reweight=none"] if make is ww else [one]
        took = desk.train("rbm", save(desk, make, case.rows, "rows"), *flags)
        samples = desk.rows("sample", f"--count={SAMPLES}", one)
        found = desk.evaluate(save(desk, make, case.test, "test"), "--method=ais", one)
    off = {
        "shares": shares_off(make, case, samples),
        "ais_gap": abs(found["log_likelihood"] - found["log_likelihood_reverse"]),
    }
    if make is ferromagnet:
        errors = np.abs(observables(samples) / observables(case.rows) - 1)
        off.update(magnetisation=errors[0], energy=errors[1])
    passes = all(figure <= LIMITS[name] for name, figure in off.items())
    figures = {name: round(it, 3) for name, it in {**off, "nats": found["log_likelihood"]}.items()}
    print(make.__name__, seed, json.dumps(figures), took, "" if passes else "FAILS", flush=True)
    return passes


def main(data: str, names: str = "", seeds: str = "0,1,2,3,4") -> None:
    cases = [clusters, clouds, haplotypes, mushrooms, ferromagnet, ww, shifter]
    chosen = [it for it in cases if it.__name__ in names.split(",") or not names]
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        jobs = [(make, int(seed)) for make in chosen for seed in seeds.split(",")]
        runs = [pool.submit(run, Path(data), *job) for job in jobs]
        sys.exit(not all([it.result() for it in runs]))


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
