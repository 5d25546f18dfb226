"""Load pickles of earlier releases into classes whose attributes have been renamed since."""

from collections.abc import Mapping
from typing import Any, ClassVar


class RenamedAttributesMixin:
    """Translate attribute names while unpickling. It works for frozen dataclasses too."""

    _RENAMED_ATTRIBUTES: ClassVar[Mapping[str, str]]
    """The current name of each attribute, by the name under which a release pickled it."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({self._RENAMED_ATTRIBUTES.get(name, name): value for name, value in state.items()})
