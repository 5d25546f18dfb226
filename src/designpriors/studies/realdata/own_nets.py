"""The baseline for the families that baseline.py lacks: this library's elastic net, over the same L1 fractions.

Config files refer to these three names.
"""

from functools import partial

from designpriors.copula.cross_validated import CopulaClassifierCV, CopulaCoxRegressorCV, CopulaPoissonRegressorCV


def _configure_elastic_net[Estimator](estimator_class: type[Estimator]) -> partial[Estimator]:
    settings = {"copula": "independent", "marginal": "elastic_net", "l1_ratio": [1, 0.5, 0.1, 0.01]}
    return partial(estimator_class, **settings)


poisson = _configure_elastic_net(CopulaPoissonRegressorCV)
multinomial = _configure_elastic_net(CopulaClassifierCV)
cox = _configure_elastic_net(CopulaCoxRegressorCV)
