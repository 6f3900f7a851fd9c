"""The usual ways to find an alignment's contacts, for jobs.py."""

import gzip
from pathlib import Path

import numpy as np


class Family:
    """An alignment, in which an unknown letter counts as a gap."""

    def __init__(self, path: Path) -> None:
        records = gzip.decompress(path.read_bytes()).decode().split("\n>")
        sequences = ["".join(record.splitlines()[1:]) for record in records]
        is_rna = set(sequences[0]) <= set("ACGUN-")
        self.alphabet = "ACGU-" if is_rna else "ACDEFGHIKLMNPQRSTVWY-"
        self.q, self.sites = len(self.alphabet), len(sequences[0])
        self.states = np.array([[self.alphabet.find(c) % self.q for c in s] for s in sequences])
        self.rows = np.eye(self.q, dtype=np.float32)[self.states].reshape(len(sequences), -1)
        # 1 for two columns of different sites.
        self.apart = 1 - np.kron(np.eye(self.sites), np.ones((self.q, self.q))).astype(np.float32)

    def weights(self) -> np.ndarray:
        """One over the number of sequences that are 80% identical to each."""
        relatives = (self.rows @ self.rows.T >= 0.8 * self.sites).sum(1)
        return np.reciprocal(relatives.astype(np.float32))

    def strengths(self, couplings: np.ndarray) -> np.ndarray:
        """The corrected norms of couplings between residues, which have no gap's columns."""
        blocks = couplings.reshape(self.sites, self.q - 1, self.sites, self.q - 1)
        for side in (1, 3):
            blocks = blocks - blocks.mean(side, keepdims=True)
        norms = np.linalg.norm(blocks, axis=(1, 3))
        np.fill_diagonal(norms, 0)
        return norms - np.outer(norms.mean(0), norms.mean(1)) / norms.mean()

    def without_gaps(self, matrix: np.ndarray) -> np.ndarray:
        gaps = np.s_[self.q - 1 :: self.q]
        return np.delete(np.delete(matrix, gaps, 0), gaps, 1)


def mean_field(family: Family) -> np.ndarray:
    """The inverse of the covariance, after half of the counts are made uniform."""
    shares = family.weights() / family.weights().sum()
    means = 0.5 * (shares @ family.rows).astype(float) + 0.5 / family.q
    products = 0.5 * (family.rows.T @ (shares[:, None] * family.rows)) + 0.5 / family.q**2
    covariance = products * family.apart + np.diag(means) - np.outer(means, means)
    return family.strengths(np.linalg.inv(family.without_gaps(covariance)))


def plmdca(family: Family) -> np.ndarray:
    """Sixty steps of L-BFGS on the pseudo-likelihood, with plmc's usual penalties."""
    import torch

    torch.set_num_threads(1)
    rows, weights, apart = map(torch.tensor, (family.rows, family.weights(), family.apart))
    states, sites, q = torch.tensor(family.states), family.sites, family.q
    couplings = torch.zeros_like(apart, requires_grad=True)
    fields = torch.zeros(sites * q, requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [couplings, fields], max_iter=60, history_size=5, line_search_fn="strong_wolfe"
    )

    def cost() -> torch.Tensor:
        optimizer.zero_grad()
        pairs = (couplings + couplings.T) / 2 * apart
        losses = torch.nn.functional.cross_entropy(
            (rows @ pairs + fields).view(-1, q), states.flatten(), reduction="none"
        )
        total = (
            weights @ losses.view(-1, sites).sum(1)
            + 0.01 * fields.square().sum()
            + 0.005 * (q - 1) * (sites - 1) * pairs.square().sum()
        )
        total.backward()
        return total

    optimizer.step(cost)
    return family.strengths(family.without_gaps((couplings + couplings.T).detach().numpy()))
