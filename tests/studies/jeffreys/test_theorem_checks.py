import numpy as np

from designpriors.families.links import LINKS
from designpriors.studies.jeffreys import theorem_checks
from designpriors.studies.records import read_records


def test_only_theorem_6_convergence_rate_fails(checks_path):
    checks = read_records(checks_path)
    assert list(checks["statement"][~checks["holds"]]) == ["The difference is o(1/N)."]


def test_checks_fail_for_incorrect_prior(monkeypatch):
    X = np.array([[1.0, -1], [1, 0.2], [1, 1.5]])
    monkeypatch.setattr(theorem_checks, "compute_log_prior", lambda X, link, beta: np.sin(beta[..., 0] + beta[..., 1]))
    mode_by_link = {link: theorem_checks.find_prior_mode(X, link) for link in LINKS}
    checks = [
        theorem_checks.check_symmetry(X, np.random.default_rng(0)),
        theorem_checks.check_intercept_conditionals(X),
        theorem_checks.check_unimodality(X, mode_by_link),
        theorem_checks.check_tails_against_t(X),
        theorem_checks.check_exponential_decay(X),
    ]
    assert not any(check.holds for check in checks)
