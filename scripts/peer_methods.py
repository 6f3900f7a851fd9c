"""What a user would pick instead of spinglass, for the jobs of jobs.py on tables and bits."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import norm, rankdata
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def as_numbers(table: pd.DataFrame, like: pd.DataFrame) -> np.ndarray:
    """Standardised numbers and one-hot words."""
    parts = [
        ((table[name] - like[name].mean()) / (like[name].std() or 1)).to_numpy(float)[:, None]
        if is_number(like[name])
        else table[name].to_numpy(str)[:, None] == np.unique(like[name].to_numpy(str))
        for name in like
    ]
    return np.hstack(parts).astype(float)


def chained(
    holed: pd.DataFrame, regressor: Callable, classifier: Callable, rounds: int
) -> pd.DataFrame:
    """Each column in turn from the others: MICE with linear models, missForest with trees."""
    filled = holed.fillna(
        {name: c.mean() if is_number(c) else c.mode()[0] for name, c in holed.items()}
    )
    for name in list(holed) * rounds:
        blank, others = holed[name].isna(), filled.drop(columns=name)
        if blank.any() and holed[name].nunique() > 1:
            inputs, model = (
                as_numbers(others, others),
                (regressor if is_number(holed[name]) else classifier)(),
            )
            filled.loc[blank, name] = model.fit(inputs[~blank], holed.loc[~blank, name]).predict(
                inputs[blank]
            )
    return filled


def blended(holed: pd.DataFrame, forest: pd.DataFrame) -> pd.DataFrame:
    """LightGBM for each column, with its numbers averaged with missForest's."""
    words = [name for name in holed if not is_number(holed[name])]
    typed, filled = holed.astype(dict.fromkeys(words, "category")), holed.copy()
    shared: dict[str, Any] = {
        "num_leaves": 15,
        "min_child_samples": 10,
        "reg_lambda": 1,
        "n_jobs": 1,
        "verbose": -1,
    }
    shared |= {"colsample_bytree": 0.7, "subsample": 0.8, "subsample_freq": 1, "random_state": 0}
    for name in holed:
        known, others = holed[name].notna(), typed.drop(columns=name)
        rounds, rate = (40, 0.1) if name in words and holed[name].nunique() > 10 else (150, 0.04)
        kind = LGBMClassifier if name in words else LGBMRegressor
        model = kind(n_estimators=rounds, learning_rate=rate, **shared)
        guesses = model.fit(others[known], holed[name][known]).predict(others[~known])
        filled.loc[~known, name] = (
            guesses if name in words else (guesses + forest[name][~known]) / 2
        )
    return filled


def copula(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """A Gaussian copula on each column's own values."""
    random = np.random.default_rng(0)
    ranks = np.column_stack(
        [rankdata(c if is_number(c) else c.factorize(sort=True)[0]) for _, c in table.items()]
    )
    correlations = np.nan_to_num(np.corrcoef(norm.ppf(ranks / (len(table) + 1)).T))
    np.fill_diagonal(correlations, 1)
    places = norm.cdf(random.multivariate_normal(np.zeros(table.shape[1]), correlations, count)) * (
        len(table) - 1
    )
    return pd.DataFrame(
        {
            name: np.sort(table[name].to_numpy())[places[:, i].round().astype(int)]
            for i, name in enumerate(table)
        }
    )


def cart(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """As synthpop does: a tree on the earlier columns finds real rows that lend the next value."""
    random = np.random.default_rng(0)
    made = pd.DataFrame({table.columns[0]: random.choice(table.iloc[:, 0].to_numpy(), count)})
    for name in table.columns[1:]:
        earlier = table[made.columns]
        real, drawn = as_numbers(earlier, earlier), as_numbers(made, earlier)
        kind = DecisionTreeRegressor if is_number(table[name]) else DecisionTreeClassifier
        tree = kind(min_samples_leaf=20, random_state=0).fit(real, table[name])
        leaves, values = tree.apply(real), table[name].to_numpy()
        made[name] = [random.choice(values[leaves == leaf]) for leaf in tree.apply(drawn)]
    return made


def autoregressive(train: np.ndarray, valid: np.ndarray, test: np.ndarray, hidden: int) -> float:
    """Each bit from those before it, by logistic regressions or, with hidden units, a MADE."""
    import torch

    torch.manual_seed(0)
    torch.set_num_threads(1)
    rows, watched, unseen = (
        torch.tensor(part, dtype=torch.float32) for part in (train, valid, test)
    )
    mean, order = (
        rows.mean(0).clamp(0.5 / len(rows), 1 - 0.5 / len(rows)),
        torch.arange(rows.shape[1]),
    )
    degree = torch.arange(hidden) * (len(order) - 1) // max(hidden, 1)
    masks = [order[:, None] < order, order[:, None] <= degree, degree[:, None] < order]
    weights = [
        (scale * torch.randn(mask.shape)).requires_grad_()
        for scale, mask in zip((0, 0.02, 0.02), masks, strict=True)
    ]
    biases = [mean.logit().requires_grad_(), torch.zeros(hidden, requires_grad=True)]

    def cost(x: torch.Tensor) -> torch.Tensor:
        direct, up, down = (weight * mask for weight, mask in zip(weights, masks, strict=True))
        logits = biases[0] + (x - mean) @ direct + torch.relu((x - mean) @ up + biases[1]) @ down
        return torch.nn.functional.binary_cross_entropy_with_logits(
            logits, x, reduction="sum"
        ) / len(x)

    optimizer, best, patience = torch.optim.Adam(weights + biases, 0.002), (np.inf, np.inf), 0
    while optimizer.param_groups[0]["lr"] > 1e-4:
        for batch in rows[torch.randperm(len(rows))].split(100):
            optimizer.zero_grad()
            (cost(batch) + 2 / len(rows) * sum(weight.abs().sum() for weight in weights)).backward()
            optimizer.step()
        with torch.no_grad():
            now = cost(watched).item()
            best, patience = (
                ((now, cost(unseen).item()), 0) if now < best[0] - 0.005 else (best, patience + 1)
            )
        if patience == 2:
            optimizer.param_groups[0]["lr"], patience = optimizer.param_groups[0]["lr"] / 3, 0
    return -best[1]
