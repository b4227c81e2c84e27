"""A replicate is two independent datasets, searched for modifiers by each model and penalty."""

from itertools import batched, product
from typing import Any

import numpy as np

from itclab.lasso.design import MODELS
from itclab.lasso.selection import PENALTIES, random_folds, select_modifiers
from itclab.lasso.stability import selection_frequencies
from itclab.study.replicate import Replicate
from scripts.modifier_discovery.settings import COVARIATES, DataFactors, Design
from scripts.modifier_discovery.trials import Dataset, allocation, draw_dataset, true_effect

# Replicates stacked at once, so that a large batch's data are not held twice.
CHUNK = 48


def generate(
    design: Design, factors: DataFactors, rng: np.random.Generator
) -> tuple[Dataset, Dataset]:
    """Draw the dataset that is scored, and a second against which to measure stability."""
    return draw_dataset(design, factors, rng), draw_dataset(design, factors, rng)


def analyse_batch(replicates: list[Replicate]) -> list[list[dict[str, Any]]]:
    """Give each replicate a row of scores for each model and penalty, or each stable rule."""
    if replicates[0].analysis.selector == "subsampling":
        return [_stability_selection(replicate) for replicate in replicates]
    return [
        rows for chunk in batched(replicates, CHUNK, strict=False) for rows in _analyse_chunk(chunk)
    ]


def score_sets(first: np.ndarray, second: np.ndarray, modifiers: int) -> dict[str, np.ndarray]:
    """Score the first of two selected sets against the truth and against the second.

    Parameters
    ----------
    first, second : ndarray of bool, shape (batch, covariates)
    modifiers : int
        How many of the leading covariates are true modifiers.
    """
    shared, either = (first & second).sum(axis=1), (first | second).sum(axis=1)
    null = first[:, modifiers:-1]
    return {
        "power": first[:, :modifiers].mean(axis=1),
        "false_modifiers": null.sum(axis=1),
        "false_rate": null.mean(axis=1),
        "x10_selected": first[:, -1],
        "stability": np.where(either == 0, 1, shared / np.maximum(either, 1)),
        "both_empty": either == 0,
    }


def _analyse_chunk(replicates: tuple[Replicate, ...]) -> list[list[dict[str, Any]]]:
    design, factors = replicates[0].design, replicates[0].factors
    treated, trial = allocation(design, factors)
    # A replicate's two datasets are neighbours, so even positions hold the first of each.
    datasets = [dataset for replicate in replicates for dataset in replicate.data]
    x, y, shift = map(np.array, zip(*datasets, strict=True))
    target, truth = np.full(COVARIATES, design.target_mean), true_effect(design, factors.modifiers)

    selections = {
        model: select_modifiers(x, y, treated, trial, _folds(replicates, model), model)
        for model in MODELS
    }
    rows: list[list[dict[str, Any]]] = [[] for _ in replicates]
    for (model, selection), penalty in product(selections.items(), PENALTIES):
        selected = selection.selected[penalty]
        scores = score_sets(selected[::2], selected[1::2], factors.modifiers)
        scores["target_error"] = selection.target_effect(penalty, target)[::2] - truth
        scores["shift"] = shift[::2]
        for i, own in enumerate(rows):
            values = {name: float(score[i]) for name, score in scores.items()}
            own.append({"model": model, "penalty": penalty, **values})
    return rows


def _folds(replicates: tuple[Replicate, ...], model: str) -> np.ndarray:
    """Draw new folds for each dataset, from its own replicate's stream for this model."""
    design = replicates[0].design
    streams = (replicate.rng(model) for replicate in replicates)
    return np.array(
        [random_folds(design.patients, design.folds, rng) for rng in streams for _ in range(2)]
    )


def _stability_selection(replicate: Replicate) -> list[dict[str, Any]]:
    """Score every size and threshold, on the same halves."""
    rules, modifiers = replicate.design.subsampling, replicate.factors.modifiers
    treated, trial = allocation(replicate.design, replicate.factors)
    x, y, _ = map(np.array, zip(*replicate.data, strict=True))
    rngs = [replicate.rng("first"), replicate.rng("second")]
    first, second = selection_frequencies(
        x, y, treated, trial, rngs, sizes=rules.sizes, pairs=rules.pairs
    )
    rows = []
    for threshold in rules.thresholds:
        scores = score_sets(first >= threshold, second >= threshold, modifiers)
        for i, size in enumerate(rules.sizes):
            values = {name: float(score[i]) for name, score in scores.items()}
            rows.append({"size": size, "threshold": threshold, **values})
    return rows
