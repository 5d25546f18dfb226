import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, TimeSeriesSplit
from support.copula_oracle import make_correlated_data, make_outcome_data
from support.estimator_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors import CopulaClassifierCV, CopulaCoxRegressorCV, CopulaRegressorCV, InputError
from designpriors.copula.fitting.folds import resolve_folds
from designpriors.families import get_family
from designpriors.likelihoods.censoring import EVENT, encode_survival_response

pytestmark = FAIL_ON_NUMERICAL_WARNINGS

X_SMALL, _ = make_correlated_data(30, 3, 0, 8)
IMBALANCED_LABELS = np.array(["rare"] * 3 + ["common"] * 27)
SURVIVAL_WITH_SEVEN_EVENTS = encode_survival_response(np.column_stack([np.arange(40) < 7, np.arange(1, 41)]))


@pytest.mark.parametrize("splitter", [GroupKFold(3), TimeSeriesSplit(3), KFold(3, shuffle=True, random_state=0)])
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_splitter_with_threads_matches_its_list_of_splits(splitter):
    X, y = make_correlated_data(45, 5, 0.5, 6)
    groups = np.arange(45) % 9
    expected = CopulaRegressorCV(cv=list(splitter.split(X, y, groups))).fit(X, y).cv_scores_
    fit = CopulaRegressorCV(cv=splitter, n_jobs=2).fit(X, y, groups=groups)
    assert np.array_equal(fit.cv_scores_, expected)


def test_fold_count_keeps_groups_together():
    X, y = make_correlated_data(45, 5, 0.5, 7)
    groups = np.array(list("abc") * 15)
    expected = CopulaRegressorCV(cv=LeaveOneGroupOut()).fit(X, y, groups=groups).cv_scores_
    assert np.array_equal(CopulaRegressorCV(cv=3).fit(X, y, groups=groups).cv_scores_, expected)


def test_survival_folds_balance_events():
    y = SURVIVAL_WITH_SEVEN_EVENTS
    folds = resolve_folds(5, y, y, None, get_family("cox"))
    assert sorted(y[held_out_rows, EVENT].sum() for _, held_out_rows in folds) == [1, 1, 1, 2, 2]


def test_survival_folds_keep_groups_together():
    y = SURVIVAL_WITH_SEVEN_EVENTS
    groups = np.arange(40) % 10
    for training_rows, held_out_rows in resolve_folds(5, y, y, groups, get_family("cox")):
        assert set(groups[training_rows]).isdisjoint(groups[held_out_rows])


def test_fit_raises_if_binary_class_has_fewer_rows_than_folds():
    with pytest.raises(InputError, match="Class 'rare' has 3 rows, too few for 10 folds"):
        CopulaClassifierCV().fit(X_SMALL, IMBALANCED_LABELS)


def test_fit_raises_if_one_of_several_classes_has_fewer_rows_than_folds():
    X, y, _ = make_outcome_data("multinomial", 60, 3, 0, 9)
    with pytest.raises(InputError, match="Class 7 has 2 rows, too few for 10 folds"):
        CopulaClassifierCV().fit(X, np.append(y[2:], [7, 7]))


def test_fit_raises_if_training_fold_has_one_class():
    with pytest.raises(InputError, match="fold 1 hold only one class"):
        CopulaClassifierCV(cv=KFold(3)).fit(X_SMALL, IMBALANCED_LABELS)


def test_fit_raises_if_training_fold_has_no_event():
    X, _ = make_correlated_data(60, 3, 0, 9)
    with pytest.raises(InputError, match="hold no events"):
        CopulaCoxRegressorCV().fit(X, np.column_stack([np.arange(60) == 4, np.arange(2, 62)]))


def test_fit_raises_on_fewer_groups_than_folds():
    with pytest.raises(InputError, match="only 2 groups"):
        CopulaRegressorCV().fit(X_SMALL, X_SMALL[:, 0], groups=IMBALANCED_LABELS)


def test_fit_raises_on_exhausted_generator_of_splits():
    with pytest.raises(InputError, match="no splits"):
        CopulaRegressorCV(cv=iter([])).fit(X_SMALL, X_SMALL[:, 0])
