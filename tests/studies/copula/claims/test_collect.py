"""Every rule can give both verdicts: synthetic results that agree with the paper satisfy all, and others none."""

import numpy as np
from support.paper_studies import SMOKE_CONFIG, assert_all_rules_give_verdict, parametrize_agreement

from designpriors.studies.claims import read_claims
from designpriors.studies.comparison.dataset import Dataset, make_leading_split
from designpriors.studies.copula.claims.collect import judge_all_claims
from designpriors.studies.records import write_records

METHOD_LABELS = ["Lasso", "Elastic net", "LGC (paper)", "LTC (paper)"]
DIABETES_FEATURES = ["age", "sex", "BMI", "MAP", "TC", "LDL", "HDL", "TCH", "LTG", "GLU"]


class SyntheticResults:
    """Writes results that agree with the paper or contradict it. A `write_*_inputs` returns arguments of `judge`."""

    def __init__(self, directory, agrees_with_paper):
        self.directory = directory
        self.agrees_with_paper = agrees_with_paper
        self.rng = np.random.default_rng(0)

    def choose(self, agreeing, contradicting):
        return agreeing if self.agrees_with_paper else contradicting

    def write_rows(self, file_name, rows):
        path = self.directory / file_name
        write_records(path, rows)
        return path

    def write_fits(self, file_name, index_column, groups=({},), **values_by_column):
        """Write 20 replicates for the fields of each group. Each keyword has one value per method."""
        rows = []
        for group_fields in groups:
            for replicate in range(20):
                for method_index, label in enumerate(METHOD_LABELS):
                    row = {index_column: replicate, "method": label, "n_train": 40, "n_test": 20, "rows": 10}
                    # Floats get a perturbation. LGC and LTC get the same one, so that equal values remain equal.
                    perturbation = 0.01 * (-1) ** replicate * min(method_index, 2)
                    for column, values in values_by_column.items():
                        value = values[method_index]
                        row[column] = value + perturbation if isinstance(value, float) else value
                    rows.append(row | group_fields)
        return self.write_rows(file_name, rows)

    def write_dataset(self, name, X, y, feature_names):
        path = self.directory / f"{name}.npz"
        Dataset(X, y, feature_names, make_leading_split(len(y), 40)[None]).save(path)
        return path

    def draw_features(self, row_count, feature_count, correlated_columns):
        """Return features that are exactly uncorrelated, except for high correlations within `correlated_columns`."""
        X = self.rng.normal(size=(row_count, feature_count))
        X = np.linalg.qr(X - X.mean(axis=0)).Q
        if correlated_columns:
            X[:, correlated_columns] += 3 * X[:, correlated_columns].mean(axis=1, keepdims=True)
        return X

    def write_theory_inputs(self):
        error = self.choose(1e-9, 1e-3)
        priors = ["Lasso", "Ridge", "Elastic net", "g-prior", "LGC with Σ = I"]
        measurements = dict.fromkeys(["lgc_mass", "ltc_mass", "ltc_mass_corrected"], 1 - error)
        measurements |= dict.fromkeys(["gradient_error", "gradient_error_corrected", "penalty_falls"], error)
        measurements["t_log_copula"] = self.choose(0.05, 0)
        return {
            "special_cases": self.write_rows("cases", [{"prior": prior, "difference": error} for prior in priors]),
            "formulas": self.write_rows("formulas", [measurements]),
        }

    def write_simulation_inputs(self):
        fits_path = self.write_fits(
            "simulated",
            "replicate",
            groups=[{"scenario": scenario} for scenario in "abcd"],
            mse=self.choose([9.0, 9.0, 8.0, 7.0], [9.0, 7.0, 8.0, 8.0]),
            nonzeros=[self.choose(3, 4)] * 4,
            true_kept=self.choose([1, 1, 2, 2], [2, 2, 1, 1]),
        )
        block = {"size": 4, "shared_variance": self.choose(0.01, 1), "own_variance": 1}
        return {"simulated": [fits_path], "scenarios": {"d": {"coefficients": [[1, 4]], "blocks": [block]}}}

    def write_diabetes_inputs(self):
        X = self.draw_features(100, 10, correlated_columns=self.choose(list(range(2, 10)), [0, 4]))
        selections = ["sex, BMI, MAP, HDL, LTG, GLU"] * 2 + [", ".join(DIABETES_FEATURES)] * 2
        losses = self.choose([3.0, 2.0, 1.0, 1.0], [1.0, 3.0, 2.0, 2.0])
        fits_path = self.write_fits(
            "diabetes",
            "split",
            loss=losses,
            kept=self.choose(selections, selections[::-1]),
            nonzeros=[6] * 4,
            rate=losses,
        )
        dataset_path = self.write_dataset("diabetes", X, X[:, 0], DIABETES_FEATURES)
        return {"diabetes_data": dataset_path, "diabetes_splits": [fits_path]}

    def write_colon_inputs(self):
        y = np.repeat([1, 0, 1, 0], self.choose([27, 13, 13, 9], [26, 14, 14, 8]))
        fits_path = self.write_fits(
            "colon",
            "split",
            errors=self.choose([9.0, 4.0, 4.0, 4.0], [4.0, 4.0, 9.0, 9.0]),
            nonzeros=self.choose([9, 200, 70, 70], [9, 50, 90, 90]),
            converged=[self.agrees_with_paper] * 4,
        )
        return {"colon": [self.write_dataset("colon", y[:, None], y, ["gene"]), fits_path], "genes": 200}

    def write_energy_inputs(self):
        X = self.draw_features(self.choose(19735, 100), 27, correlated_columns=self.choose([], [0, 1]))
        mse = self.choose([100.0, 101.0, 102.0, 102.0], [100.0, 110.0, 102.0, 102.0])
        paths = [
            self.write_dataset("energy", X, X[:, 0], ["x"] * 27),
            self.write_fits("block_errors", "block", mse=mse),
            self.write_fits("bootstrap_errors", "draw", mse=mse),
            self.write_rows("stationarity", [{"p_value": 0.001}, {"p_value": self.choose(0.04, 0.06)}]),
        ]
        return {"energy": paths}


@parametrize_agreement
def test_every_rule_gives_both_verdicts(tmp_path, agrees_with_paper, expected_verdict):
    results = SyntheticResults(tmp_path, agrees_with_paper)
    judge_all_claims(
        **results.write_theory_inputs(),
        **results.write_simulation_inputs(),
        **results.write_diabetes_inputs(),
        **results.write_colon_inputs(),
        **results.write_energy_inputs(),
        claims=tmp_path / "claims.json",
        methods=SMOKE_CONFIG["methods"],
    )
    assert_all_rules_give_verdict(read_claims(tmp_path / "claims.json"), expected_verdict)
