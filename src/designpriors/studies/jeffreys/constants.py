"""The fits of Table 1: the paper's sampler on one binary covariate, where both constants have closed forms."""

from pathlib import Path
from typing import TypedDict

import numpy as np

from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.optimization.model import build_binomial_model
from designpriors.jeffreys.paper import PaperAnalysis, PaperSettings
from designpriors.studies.records import write_records
from designpriors.studies.seeds import derive_seed, parse_batch_range


class ProposalSetting(TypedDict):
    """One row of Table 1: the degrees of freedom ν of both proposals, and their precision multipliers κ₀ and κ₁."""

    df: float
    prior_kappa: float
    posterior_kappa: float


def sample_constants(
    records: Path,
    batch: str,
    seed: int,
    successes: list[int],
    rows: list[int],
    settings: list[ProposalSetting],
    draws: int,
) -> None:
    """Estimate log C₀ and log C under a batch of the settings, and record them with their closed forms.

    Parameters
    ----------
    records : Path
        The output CSV file, with one row per setting.
    batch : str
        The inclusive range of indices into `settings`, such as "0-3".
    seed : int
        The config's seed.
    successes, rows : list of int
        The numbers of successes and of rows, at x = 0 and at x = 1.
    settings : list of ProposalSetting
        The settings of the whole table.
    draws : int
        The number of draws Q per estimate.
    """
    x = np.repeat([0.0, 1.0], rows)
    y = np.concatenate(
        [np.arange(row_count) < success_count for success_count, row_count in zip(successes, rows, strict=True)]
    )
    model = build_binomial_model(np.column_stack([np.ones_like(x), x]), y)
    exact_analysis = Analysis(model)
    constant_records = []
    for index in parse_batch_range(batch):
        # Converting to float gives 1 and 1.0 in the config the same seed.
        df = float(settings[index]["df"])
        prior_kappa = float(settings[index]["prior_kappa"])
        posterior_kappa = float(settings[index]["posterior_kappa"])
        sampler_settings = PaperSettings(
            draws=draws, prior_df=df, prior_kappa=prior_kappa, posterior_df=df, posterior_kappa=posterior_kappa
        )
        sampler_seed = derive_seed(seed, "jeffreys table 1", f"{df} {prior_kappa} {posterior_kappa}")
        paper_analysis = PaperAnalysis(model, sampler_seed, settings=sampler_settings)
        constant_records.append(
            {
                "df": df,
                "draws": draws,
                "prior_kappa": prior_kappa,
                "prior": paper_analysis.log_prior_constant.value,
                "prior_se": paper_analysis.log_prior_constant.se,
                "prior_exact": exact_analysis.log_prior_constant.value,
                "posterior_kappa": posterior_kappa,
                "posterior": paper_analysis.log_posterior_constant.value,
                "posterior_se": paper_analysis.log_posterior_constant.se,
                "posterior_exact": exact_analysis.log_posterior_constant.value,
            }
        )
    write_records(records, constant_records)
