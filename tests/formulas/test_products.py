import numpy as np
import pytest
from support.formula_data import simulate_patients

from designpriors.formulas.design import build_design
from designpriors.studies.comparison.dataset import Dataset, load_dataset

PATIENTS = simulate_patients(150)


@pytest.mark.parametrize("terms", ["site*x + smoker", "C(site, Treatment('west'))*smoker"])
def test_saved_factor_blocks_average_a_level_that_is_absent_from_the_training_rows(terms, tmp_path):
    design = build_design(f"level ~ {terms}", PATIENTS, exchangeable=True)
    observations = design.make_observations()
    roles = np.ones((1, len(PATIENTS)))
    dataset = Dataset(observations.X, observations.y, design.features, roles, factor_blocks=design.factor_blocks)
    dataset.save(tmp_path / "dataset.npz")

    is_west = (PATIENTS["site"] == "west").to_numpy()
    X = load_dataset(tmp_path / "dataset.npz").adapt_to_training_rows(np.flatnonzero(~is_west)).X

    frequencies = PATIENTS["site"][~is_west].value_counts(normalize=True)
    expected = sum(
        weight * design.encode_rows(PATIENTS[is_west].assign(site=level))[0] for level, weight in frequencies.items()
    )
    np.testing.assert_allclose(X[is_west], expected[:, 1:])
    np.testing.assert_array_equal(X[~is_west], design.X[~is_west, 1:])
