"""The response families by name."""

from designpriors._utils.validation import check_choice
from designpriors.errors import InputError
from designpriors.families.base import Family, ResponseType
from designpriors.families.binomial import Binomial
from designpriors.families.cox import Cox
from designpriors.families.gaussian import Gaussian
from designpriors.families.multinomial import Multinomial
from designpriors.families.poisson import Poisson

_FAMILIES: dict[str, Family] = {
    family.name: family for family in (Gaussian(), Binomial(), Poisson(), Multinomial(), Cox())
}


def get_family(name: str) -> Family:
    """Look up a registered family.

    Parameters
    ----------
    name : str
        The family's name.

    Returns
    -------
    Family
        The registered instance.

    Raises
    ------
    InputError
        If no family has that name.
    """
    check_choice("family", name, get_family_names())
    return _FAMILIES[name]


def get_family_names() -> tuple[str, ...]:
    """List the registered families.

    Returns
    -------
    tuple of str
        Their names, in order of registration.
    """
    return tuple(_FAMILIES)


def get_default_family(response_type: ResponseType) -> Family:
    """Return the family that `family="auto"` chooses for a type of response.

    Parameters
    ----------
    response_type : ResponseType
        The form of the response.

    Returns
    -------
    Family
        The first registered family of that type.
    """
    return next(family for family in _FAMILIES.values() if family.response_type is response_type)


def register_family(family: Family) -> None:
    """Make a family available under its name, in this process.

    Parameters
    ----------
    family : Family
        The instance to register.

    Raises
    ------
    InputError
        If the name is in use.
    """
    if family.name in ("auto", *_FAMILIES):
        raise InputError(f"The family name {family.name!r} is already in use.")
    _FAMILIES[family.name] = family


def unregister_family(name: str) -> None:
    """Undo `register_family`.

    Parameters
    ----------
    name : str
        The family's name.
    """
    del _FAMILIES[get_family(name).name]
