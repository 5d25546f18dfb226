"""Tables for the tests of formulas and formula fits."""

import numpy as np
import pandas as pd
from scipy.special import expit


def simulate_patients(row_count=200, seed=0):
    """Simulate numeric and categorical predictors, and a response for each family.

    The responses are `level` (Gaussian), `ill` (binary), `visits` (counts, with the offset `log_years`), `kind` (three
    classes), and `time` with `died` (survival). They depend on `x` and on whether `site` is "west".
    """
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "x": rng.normal(size=row_count),
            "dose (mg)": rng.uniform(1, 5, row_count),
            "site": rng.choice(["north", "south", "west"], row_count),
            "stage": rng.integers(1, 4, row_count),
            "smoker": rng.choice(["no", "yes"], row_count),
            "log_years": np.log(rng.uniform(1, 9, row_count)),
        }
    )
    eta = data["x"] + (data["site"] == "west")
    event_times = rng.exponential(np.exp(-eta))
    censoring_time = 2
    return data.assign(
        level=3 + 2 * eta + rng.normal(size=row_count),
        ill=(rng.random(row_count) < expit(eta)).astype(int),
        visits=rng.poisson(np.exp(eta / 2 + data["log_years"])),
        kind=pd.Categorical.from_codes(
            np.digitize(eta + rng.normal(size=row_count), [-0.5, 1]), ["low", "middle", "high"]
        ),
        time=event_times.clip(max=censoring_time),
        died=(event_times < censoring_time).astype(int),
    )


def make_small_table():
    """Return 24 rows: `y` alternates 0 and 1, `x` and `z` are floats, and `g` (text) and `k` (integers) are crossed."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": np.arange(24) % 2,
            "x": rng.uniform(1, 2, 24),
            "z": rng.normal(size=24),
            "g": list("abc") * 8,
            "k": np.repeat([1, 2, 3], 8),
        }
    )
