"""Self-contained HTML pages.

A module's template has the module's name with the suffix .jinja, and escapes all text.
"""

import json
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from designpriors.plotting.style import PAGE_WIDTH
from designpriors.studies.output.formatted_table import FormattedTable


@dataclass(frozen=True)
class EmbeddedFigure:
    """A PNG file with its caption. `inches` is its width."""

    title: str
    caption: str
    png: Path
    inches: float = PAGE_WIDTH

    @property
    def data_uri(self) -> str:
        """The image as a URI that embeds it in a page."""
        return f"data:image/png;base64,{b64encode(self.png.read_bytes()).decode()}"


def read_exhibits(files: Iterable[Path]) -> list[FormattedTable | EmbeddedFigure]:
    """Return the tables and figures whose .json records are among `files`, in order."""
    records = {file: json.loads(file.read_bytes()) for file in files if file.suffix == ".json"}
    return [
        FormattedTable(**record) if "rows" in record else EmbeddedFigure(**record, png=file.with_suffix(".png"))
        for file, record in records.items()
    ]


def write_page(path: Path, template: str, **fields: Any) -> None:
    """Render `template`, a path within designpriors.studies that extends output/html.jinja, with `fields`."""
    loader = PackageLoader("designpriors.studies", "")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["anchor"] = lambda text: "-".join(text.lower().split())
    path.write_text(environment.get_template(template).render(fields), encoding="utf-8")
