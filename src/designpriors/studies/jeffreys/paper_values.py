"""The values that Chen, Ibrahim and Kim report. They are for comparison only, and no fit reads them."""

from typing import NamedTuple


class PosteriorInterval(NamedTuple):
    """A coefficient's posterior SD, and the limits of the HPD interval that the paper labels 95%."""

    sd: float
    hpd_low: float
    hpd_high: float


TRUE_LOG_CONSTANTS = {"prior": 6.132, "posterior": -56.890}

# For each log constant, a mapping from (ν, κ) to (estimate, Monte Carlo SE).
TABLE1_ESTIMATES: dict[str, dict[tuple[float, float], tuple[float, float]]] = {
    "prior": {
        (1, 1): (6.137, 0.008),
        (3.37, 1): (6.131, 0.002),
        (5, 1): (6.133, 0.002),
        (20, 1): (6.139, 0.012),
        (3.37, 0.5): (6.144, 0.005),
        (3.37, 2): (6.127, 0.005),
        (5, 0.5): (6.129, 0.004),
        (5, 2): (6.139, 0.008),
    },
    "posterior": {
        (1, 2): (-56.907, 0.007),
        (3.37, 2): (-56.900, 0.003),
        (5, 2): (-56.895, 0.003),
        (20, 2): (-56.881, 0.007),
        (3.37, 1): (-56.884, 0.006),
        (3.37, 3): (-56.906, 0.004),
        (5, 1): (-56.898, 0.004),
        (5, 3): (-56.890, 0.005),
    },
}

TABLE2_INTERVALS = {
    "Intercept": PosteriorInterval(sd=0.307, hpd_low=-4.586, hpd_high=-3.222),
    "LogPSA": PosteriorInterval(sd=0.135, hpd_low=0.400, hpd_high=1.004),
    "ppb": PosteriorInterval(sd=0.356, hpd_low=1.612, hpd_high=3.201),
    "GS7": PosteriorInterval(sd=0.182, hpd_low=0.283, hpd_high=1.098),
    "GS8H": PosteriorInterval(sd=0.337, hpd_low=0.639, hpd_high=2.156),
}
