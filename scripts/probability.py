#!/usr/bin/env python3
"""Reproduces the figures of the probability models, each with default settings but for its sizes.

    probability.py shifter
    probability.py ising
    probability.py lattice
    probability.py ferromagnet
    probability.py causes [SEEDS]
    probability.py likelihood KIND HIDDEN TEST TRAIN...     NLTCS, or binarized MNIST
    probability.py quantum MEASUREMENTS AMPLITUDES
    probability.py family ALIGNMENT

Flags after `--` go to `spinglass train`. Needs numpy, pandas and safetensors.
"""

import gzip

import numpy as np
import pandas as pd
from desk import Desk, run_one_of
from safetensors.numpy import load_file

RANDOM = np.random.default_rng(0)


def every_row_of_bits(columns: int) -> np.ndarray:
    """In counting order, with the first column as the highest digit."""
    return np.arange(2**columns)[:, None] >> np.arange(columns)[::-1] & 1


def shifter(desk: Desk) -> None:
    first, shifts = RANDOM.random((5000, 8)) < 0.3, RANDOM.integers(3, size=5000)
    second = [np.roll(row, shift - 1) for row, shift in zip(first, shifts, strict=True)]
    blanked = desk.save(np.hstack([first, second, np.full((5000, 3), np.nan)]))
    for model in ["boltzmann", "boltzmann --order=3", "boltzmann --hidden=24", "rbm"]:
        took = desk.train(*model.split(), "shifter")
        named = desk.rows("fill", blanked, "--probabilities")[:, 16:].argmax(1) == shifts
        written = (desk.rows("fill", blanked)[:, 16:] == np.eye(3)[shifts]).all(1)
        print(f"{model}: names {named.mean():.1%}, all three bits {written.mean():.1%}; {took}")


def couplings_of(desk: Desk) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """Each pair's two columns, counted from 0, and its line of the couplings file."""
    desk.run("export", desk.model, "--force", "--out", desk.folder / "couplings.csv")
    pairs = pd.read_csv(desk.folder / "couplings.csv").query("i != j")
    return pairs.i.to_numpy() - 1, pairs.j.to_numpy() - 1, pairs


def ising(desk: Desk) -> None:
    spins = 20
    couplings = np.triu(RANDOM.normal(0, 1 / np.sqrt(spins), (spins, spins)), 1)
    states = 2.0 * every_row_of_bits(spins) - 1
    weights = np.exp(((states @ couplings + RANDOM.normal(0, 0.1, spins)) * states).sum(1))
    rows = desk.save(RANDOM.choice(states, 50_000, p=weights / weights.sum()))
    for flags in [[], ["--objective=pseudo"]]:
        took = desk.train("boltzmann", rows, *flags)
        i, j, pairs = couplings_of(desk)
        misses = pairs.value - couplings[i, j]
        print(*flags, f"RMS error {np.sqrt(np.mean(misses**2)):.4f}; {took}")
    print(f"95% intervals cover {(misses.abs() < 1.96 * pairs.standard_error).mean():.1%}")


def neighbours(grids: np.ndarray) -> np.ndarray:
    return np.sum([np.roll(grids, step, axis) for step in (1, -1) for axis in (1, 2)], axis=0)


def ferromagnets(
    count: int, side: int, temperature: float, random: np.random.Generator = RANDOM
) -> np.ndarray:
    grids = np.ones((count, side, side), np.float32) * random.choice([-1, 1], (count, 1, 1))
    black = np.indices((side, side)).sum(0) % 2 == 0
    for colour in [black, ~black] * 100:
        up = random.random(grids.shape) < 1 / (1 + np.exp(-2 * neighbours(grids) / temperature))
        grids = np.where(colour, 2 * up - 1, grids).astype(np.float32)
    return grids


def lattice(desk: Desk) -> None:
    side, temperature = 8, 1.8
    took = desk.train(
        "boltzmann", desk.save(ferromagnets(20_000, side, temperature).reshape(-1, side**2))
    )
    i, j, pairs = couplings_of(desk)
    bonded = neighbours(np.eye(side**2).reshape(-1, side, side)).reshape(side**2, -1)[i, j] > 0
    print(f"mean bond {pairs.value[bonded].mean():.3f}, for {1 / temperature:.3f}; {took}")


def ferromagnet(desk: Desk) -> None:
    side = 16
    grids = ferromagnets(10_000, side, temperature=2.0)
    took = desk.train("rbm", desk.save(grids.reshape(len(grids), -1)))
    samples = desk.rows("sample", "--count=2000").reshape(-1, side, side)
    for name, rows in [("data", grids), ("samples", samples)]:
        energy, magnetisation = -(rows * neighbours(rows)).mean() / 2, rows.mean((1, 2))
        share, size = (magnetisation > 0).mean(), np.abs(magnetisation).mean()
        print(f"{name}: {share:.1%} positive, energy {energy:.4f}, |m| {size:.4f}")
    print(took)


def likelihood(desk: Desk, kind: str, hidden: str, test: str, *train: str) -> None:
    took = desk.train(kind, *train, f"--hidden={hidden}")
    print(desk.evaluate(test), took)


def causes(desk: Desk, seeds: str = "3") -> None:
    states = every_row_of_bits(8)
    for seed in range(int(seeds)):
        random = np.random.default_rng(seed)
        weights = random.normal(0, 4, (8, 32)) * (random.random((8, 32)) < 0.4)
        priors, biases = random.uniform(0.15, 0.5, 8), random.normal(-1, 1, 32)
        log_priors = states @ np.log(priors) + (1 - states) @ np.log(1 - priors)
        inputs = states @ weights + biases
        drawn = inputs[random.choice(256, 30_000, p=np.exp(log_priors))]
        rows = random.random(drawn.shape) < 1 / (1 + np.exp(-drawn))
        joints = rows[20_000:] @ inputs.T - np.logaddexp(0, inputs).sum(1) + log_priors
        took = desk.train("belief-net", desk.save(rows[:20_000]), "--hidden=12", f"--seed={seed}")
        found = desk.evaluate(desk.save(rows[20_000:]))["log_likelihood"]
        learned = load_file(desk.model)["layers.0.weight"].T
        lengths = np.outer(np.linalg.norm(weights, axis=1), np.linalg.norm(learned, axis=1))
        worst = np.abs(weights @ learned.T / lengths).max(1).min()
        gap = np.logaddexp.reduce(joints, axis=1).mean() - found
        print(f"seed {seed}: {gap:.3f} nats from the truth, least cosine {worst:.3f}; {took}")


def quantum(desk: Desk, measurements: str, amplitudes: str) -> None:
    took, true = desk.train("rbm", measurements, "--hidden=10"), np.loadtxt(amplitudes)[:, 0] ** 2
    ours = np.exp(-desk.rows("score", desk.save(every_row_of_bits(10)))[:, 0])
    print(f"fidelity {np.sqrt(true * ours / ours.sum()).sum() ** 2:.4f}; {took}")


def family(desk: Desk, alignment: str) -> None:
    def correlations(letters: np.ndarray) -> np.ndarray:
        sites = np.arange(letters.shape[1]).repeat(21)
        covariance = np.cov(np.eye(21)[letters.astype(int)].reshape(len(letters), -1).T)
        return covariance[sites[:, None] < sites]

    with gzip.open(alignment, "rt") if alignment.endswith(".gz") else open(alignment) as file:
        records = [
            record.partition("\n")[2].replace("\n", "") for record in file.read().split("\n>")
        ]
    data = np.array([["ACDEFGHIKLMNPQRSTVWY-".index(letter) for letter in row] for row in records])
    took = desk.train("rbm", alignment, "--hidden=100", "--reweight=none")
    r = np.corrcoef(correlations(data), correlations(desk.rows("sample", "--count=10000")))[0, 1]
    print(f"connected pair correlations: r = {r:.3f}; {took}")


if __name__ == "__main__":
    run_one_of([shifter, ising, lattice, ferromagnet, causes, likelihood, quantum, family], __doc__)
