"""What each parameter means. Each is a flag of `spinglass train`."""

import dataclasses
import inspect
import textwrap
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)

MEANINGS = {
    "hidden": ("int or list of int", "The sizes of the hidden layers, from the data upward."),
    "epochs": ("int", "Passes over the training rows, not counting any pretraining."),
    "batch_size": ("int", "Rows in each update, after any pretraining."),
    "learning_rate": ("float", "The peak learning rate, after any pretraining."),
    "weight_decay": ("float", "The strength of weight decay, after any pretraining."),
    "steps": ("int", "Gibbs sweeps for each update: the k of CD-k."),
    "samples": ("int", "How many samples `fit` compares with the rows at its end. 0 skips that."),
    "precision": ("{'auto', 'f32', 'bf16'}", "The precision of matrix products in training."),
    "holdout": ("float", "The share of rows that are held out for validation."),
    "visible": (
        "str, list of str or dict",
        "Kinds of unit in place of those inferred, as in 'spin' or {'zip': 'categorical'}. The "
        "kinds are 'bernoulli', 'spin', 'gaussian', 'categorical' and 'counts'.",
    ),
    "binarize": ("bool", "Whether grey levels are thresholded into bits."),
    "size": ("int or (int, int)", "The width and height that image files are scaled to."),
    "reweight": (
        "float or 'none'",
        "Weights each sequence by one over the number that have this identity with it. For an "
        "alignment the default is 0.8, or more if its sequences are all alike.",
    ),
    "ignore": (
        "str or list of str",
        "Columns to leave out, by name or by number from 1, as in ['id', '3-5'].",
    ),
    "labels": ("str or path", "The column or file of the rows' labels, which is not an input."),
    "weights": ("str or path", "The column or file of sample weights, which is not an input."),
    "group": (
        "str",
        "The column by which several rows are one person's or one case's, which is not an input. "
        "By default it is a repeated identifier, if there is one.",
    ),
    "missing": ("str, number or list", "Words and numbers that mean a missing value, as -999 may."),
    "header": ("bool", "Whether the first row of a text file names the columns."),
    "transpose": ("bool", "Whether a file or an array has a column for each case."),
    "encoding": ("str", "The encoding of text files that are not UTF-8, such as windows-1252."),
    "random_state": (
        "int, RandomState or Generator",
        "The seed. The default is a fixed one, so the same rows give the same model.",
    ),
    "warm_start": (
        "bool",
        "Whether `fit` goes on from the fitted model, whose columns and classes it keeps.",
    ),
    "device": ("{'auto', 'cpu', 'cuda'}", "Where to compute. 'cuda' needs a wheel built for it."),
    "threads": (
        "int",
        "CPU threads, which never change a result. By default there are OMP_NUM_THREADS, or one "
        "for each core.",
    ),
    "recipe": ("str", "A whole set of settings: 'paper' or 'best', where the kind has them."),
    "pretrain_epochs": ("int", "Passes over the rows to pretrain each layer. 0 skips that."),
    "optimizer": ("{'adamw', 'soap', 'cg'}", "The optimiser for backpropagation."),
    "hide": ("float", "The share of known cells that are masked as missing in fine-tuning."),
    "dropout": ("float", "The share of inputs, or of a NADE's hidden units, zeroed at each step."),
    "jitter": ("bool", "Whether images are augmented by small shifts, rotations and stretches."),
    "confabulate": ("{'mean', 'sample'}", "What contrastive divergence reconstructs with."),
    "sampler": ("{'cd', 'pcd', 'tempering'}", "How the negative phase is sampled."),
    "chains": ("int", "The number of persistent chains, which for a belief net is for each row."),
    "l1": ("float", "The L1 penalty, which makes weights sparse."),
    "objective": (
        "{'likelihood', 'pseudo'}",
        "What a fully visible machine maximises. 'pseudo' is much faster, and samples less well.",
    ),
    "order": ("{2, 3}", "2 for couplings between pairs of units, or 3 for triples too."),
    "graph": (
        "path or list of (str, str)",
        "The only pairs that are coupled, by heading or by number from 1, as in [('1', '2')].",
    ),
    "hidden_units": ("{'bernoulli', 'spin', 'gaussian', 'relu'}", "The kind of hidden unit."),
}


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(dataclasses.field,))
def with_parameters(cls: Class) -> Class:
    """Gives a class the `__init__` that scikit-learn wants, and fills in its docstring."""
    dataclasses.dataclass(cls, repr=False, eq=False, kw_only=True)
    entries = map(_entry, dataclasses.fields(cls))
    heading = "Parameters\n----------\n"
    cls.__doc__ = inspect.cleandoc(cls.__doc__ or "").replace(
        "{parameters}",
        "A parameter that is None takes the command's default, which follows the data.\n\n"
        + heading
        + "\n".join(entries),
    )
    return cls


def _entry(field: dataclasses.Field[Any]) -> str:
    kind, meaning = MEANINGS[field.name]
    return f"{field.name} : {kind}, default={field.default}\n" + textwrap.fill(
        meaning, 88, initial_indent="    ", subsequent_indent="    "
    )
