"""Look up a term that a setting such as `keep` names."""

import re
from collections.abc import Iterable

from designpriors.errors import InputError

_C_CALL = re.compile(r"^C\(([^,]*)(,.*)?\)$")


def find_term(name: str, terms: Iterable[str], subject: str) -> str:
    """Return the one label in `terms` that matches `name`.

    An exact match has priority. The next comparison ignores spaces, backticks and the order of the variables, and the
    last also ignores any `C()` around a variable. `subject` starts the error message, such as "`keep`".
    """
    terms = list(terms)
    for normalize in (str, _split_variables, _split_variables_without_c):
        matches = [term for term in terms if normalize(term) == normalize(name)]
        if len(matches) == 1:
            return matches[0]
    raise InputError(f"{subject} names {name!r}, which is not a term of the model. Its terms: {', '.join(terms)}.")


def _split_variables(term: str) -> list[str]:
    """Return the sorted variables of a term, without spaces and backticks."""
    return sorted(str(term).replace(" ", "").replace("`", "").split(":"))


def _split_variables_without_c(term: str) -> list[str]:
    """Return `_split_variables`, with `x` for each `C(x)` or `C(x, contrasts)`."""
    return sorted(_C_CALL.sub(r"\1", variable) for variable in _split_variables(term))
