"""Time the mode, the posterior sampler and model selection under Jeffreys's prior, against their peers.

`python -m benchmarks jeffreys` writes the result file. This command only prints the rows of the given tasks:

    python -m benchmarks.jeffreys_speed [--quick] [TASK ...]
"""

import argparse
import math
import secrets
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.jeffreys_data import add_intercept, make_table, simulate_logistic_data
from benchmarks.jeffreys_peers import PEERS, fit_peer_mode
from benchmarks.timing import measure_best_ms, print_row
from designpriors import JeffreysClassifier, jeffreys_select
from designpriors.formulas.design import build_design
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.model_search.space import ModelSpace, build_submodel
from designpriors.jeffreys.optimization.mode import find_maximum
from designpriors.jeffreys.optimization.model import build_binomial_model
from designpriors.jeffreys.paper import PaperAnalysis, PaperSettings
from designpriors.jeffreys.sampling.target import PosteriorSample

CORRELATIONS = (0.0, 0.5, 0.95)
QUICK_CORRELATIONS = (0.5,)
POSTERIOR_TARGET_SE = 0.001

_MIN_MODE_ERROR = 1e-10
"""No peer is required to be more accurate than this, which is near the rounding error."""

_MODE_RESTART_COUNT = 3
_PILOT_DRAW_COUNT = 20_000
_MAX_TIMED_MODELS = 32
_POSTERIOR_SD_MARGIN = 1.05
"""A bound on the ratio of a posterior SD to its approximation at the mode."""


class JeffreysRow(NamedTuple):
    """A row of jeffreys.csv.

    `peer_ms` is the peer's time at the same accuracy as designpriors, or None if the peer is missing. `peer_default_ms`
    is its time at its default tolerance, if it has one. `target` is the target of `peer_ms / ours_ms`.
    """

    correlation: float
    peer_default_ms: float | None
    work: str
    size: str
    ours_ms: float
    target: float
    peer: str
    peer_ms: float | None
    note: str


def run_benchmark(seed: int, quick: bool) -> Iterator[JeffreysRow]:
    """Yield a row for each task, size, correlation and peer. `quick` runs the smallest size at one correlation."""
    for task in TASKS:
        yield from _run_task(task, seed, quick)


def _run_task(task: str, seed: int, quick: bool) -> Iterator[JeffreysRow]:
    compare, shapes = TASKS[task]
    cases = product(shapes[:1], QUICK_CORRELATIONS) if quick else product(shapes, CORRELATIONS)
    for (row_count, column_count), correlation in cases:
        rng = np.random.default_rng([seed, row_count, column_count, round(100 * correlation)])
        yield from compare(rng, row_count, column_count, correlation)


def compare_modes(
    rng: np.random.Generator, row_count: int, feature_count: int, correlation: float
) -> Iterator[JeffreysRow]:
    """Time the mode against each peer, whose tolerance is tightened until it is as accurate as designpriors."""
    X, y = simulate_logistic_data(rng, row_count, feature_count, correlation)
    classifier = JeffreysClassifier(estimate="mode").fit(X, y)
    reference_mode = _compute_reference_mode(X, y)
    library_error = float(np.abs(np.append(classifier.intercept_, classifier.coef_) - reference_mode).max())
    library_ms = measure_best_ms(lambda: JeffreysClassifier(estimate="mode").fit(X, y))
    for peer in PEERS:
        row = JeffreysRow(
            correlation=correlation,
            peer_default_ms=None,
            work="Jeffreys mode",
            size=f"{row_count:,} × {feature_count}",
            ours_ms=library_ms,
            target=2,
            peer=peer,
            peer_ms=None,
            note="missing",
        )
        fits = fit_peer_mode(peer, X, y, reference_mode, max_error=max(library_error, _MIN_MODE_ERROR))
        if fits is not None:
            note = (
                f"distance from the mode: ours {library_error:.0e}, peer {fits.matched.error:.0e}, "
                f"default {fits.default.error:.0e}"
            )
            row = row._replace(peer_ms=fits.matched.milliseconds, peer_default_ms=fits.default.milliseconds, note=note)
        yield row


def _compute_reference_mode(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the mode's coefficients to rounding error, by restarting the optimiser from its own solution."""
    model = build_binomial_model(add_intercept(X), y, merge_equal_rows=False)
    mode = find_maximum(model)
    for _ in range(_MODE_RESTART_COUNT):
        mode = find_maximum(model, start=mode.point)
    return mode.coefficients


def compare_posteriors(
    rng: np.random.Generator, row_count: int, coefficient_count: int, correlation: float
) -> Iterator[JeffreysRow]:
    """Time the sampler against the paper's, until log C and every posterior mean have the target standard error.

    The paper's sampler has no stopping rule, so an untimed pilot run determines its number of draws.
    """
    features, y = simulate_logistic_data(rng, row_count, coefficient_count - 1, correlation)
    X = add_intercept(features)
    seed = rng.integers(2**32)
    latest_samples: dict[str, PosteriorSample] = {}

    def run_library_sampler() -> None:
        model = build_binomial_model(X, y)
        analysis = Analysis(model, np.random.default_rng(seed), target_se=POSTERIOR_TARGET_SE, effective_draws=0)
        # `mean_se` is in units of the posterior SD, and the target is absolute.
        largest_sd = np.linalg.norm(model.transform @ analysis.mode.expansion.whitener.T, axis=1).max()
        analysis.mean_se = POSTERIOR_TARGET_SE / (_POSTERIOR_SD_MARGIN * largest_sd)
        latest_samples["ours"] = analysis.posterior

    def run_paper_sampler(draw_count: int) -> None:
        analysis = PaperAnalysis(build_binomial_model(X, y), rng, settings=PaperSettings(draws=draw_count))
        latest_samples["paper"] = analysis.posterior

    run_library_sampler()
    run_paper_sampler(_PILOT_DRAW_COUNT)
    pilot_se = _get_largest_se(latest_samples["paper"])
    draw_count = math.ceil(_PILOT_DRAW_COUNT * (pilot_se / POSTERIOR_TARGET_SE) ** 2)
    library_ms = measure_best_ms(run_library_sampler)
    peer_ms = measure_best_ms(lambda: run_paper_sampler(draw_count))
    accuracies = [
        f"{name} {_get_largest_se(sample):.4f} in {len(sample.draws.values):,} draws"
        for name, sample in latest_samples.items()
    ]
    yield JeffreysRow(
        correlation=correlation,
        peer_default_ms=None,
        work="log C and posterior means",
        size=f"{row_count:,} rows, {coefficient_count} coefficients",
        ours_ms=library_ms,
        target=20,
        peer="paper's sampler",
        peer_ms=peer_ms,
        note=f"largest SE: {', '.join(accuracies)}",
    )


def _get_largest_se(sample: PosteriorSample) -> float:
    return max(sample.log_constant.se, sample.mean_se.max())


def compare_selections(
    rng: np.random.Generator, row_count: int, term_count: int, correlation: float
) -> Iterator[JeffreysRow]:
    """Time `jeffreys_select` against estimating every model's log evidence to SE 0.01 with the same sampler."""
    table = make_table(*simulate_logistic_data(rng, row_count, term_count, correlation, active_count=3))
    seed = int(rng.integers(2**32))
    select_models = partial(jeffreys_select, "y ~ .", table, seed=seed, progress=False)
    selection = select_models()
    library_ms = measure_best_ms(select_models)

    design = build_design("y ~ .", table)
    models = ModelSpace(design).list_all_models()
    timed_models = rng.permutation(models)[:_MAX_TIMED_MODELS]
    timed_models_ms = measure_best_ms(
        lambda: [Analysis(build_submodel(design, model, "logit"), seed).log_evidence for model in timed_models]
    )

    largest_se = max(selection.models["probability_se"].max(), selection.inclusion_se.max())
    note = f"largest SE of a probability {largest_se:.4f}"
    if len(timed_models) < len(models):
        note += f"; the peer's time is scaled up from {len(timed_models)} random models"
    yield JeffreysRow(
        correlation=correlation,
        peer_default_ms=None,
        work="Selection",
        size=f"{row_count:,} rows, {term_count} terms",
        ours_ms=library_ms,
        target=5,
        peer="every model to SE 0.01",
        peer_ms=timed_models_ms * len(models) / len(timed_models),
        note=note,
    )


type Comparison = Callable[[np.random.Generator, int, int, float], Iterator[JeffreysRow]]

TASKS: dict[str, tuple[Comparison, list[tuple[int, int]]]] = {
    "mode": (compare_modes, [(1_000, 8), (10_000, 50), (100_000, 20)]),
    "posterior": (compare_posteriors, [(300, 5), (300, 8), (1_000, 5), (1_000, 8)]),
    "selection": (compare_selections, [(1_000, 5), (1_000, 10)]),
}
"""Each task's comparison, with the shapes of its data."""


def main() -> None:
    """Print the rows of the tasks that the command line names, each after its speed ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help=", ".join(TASKS))
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32))
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}")
    with threadpool_limits(1):
        for task in arguments.tasks:
            for row in _run_task(task, arguments.seed, arguments.quick):
                speed_ratio = "-" if row.peer_ms is None else f"{row.peer_ms / row.ours_ms:.1f}×"
                print_row([speed_ratio, *row])


if __name__ == "__main__":
    main()
