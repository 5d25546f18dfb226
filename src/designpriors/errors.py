"""The package's exception and warning classes."""


class InputError(ValueError):
    """Invalid data or settings. The command line prints the message without a traceback.

    Examples
    --------
    >>> from designpriors import CopulaRegressor
    >>> CopulaRegressor(rate=-1).fit([[0], [1]], [0, 1])
    Traceback (most recent call last):
    designpriors.errors.InputError: rate must be a number from 0 to 1e+100; got -1.
    """


class AccuracyWarning(UserWarning):
    """A search did not converge, or a Monte Carlo target was not met within the budget.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", AccuracyWarning)  # Raise if a target is missed.
    """
