"""The study's tiers, data sets and methods. The Snakefile imports this module, so it has no heavy imports."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from designpriors.studies.comparison.methods import Method, is_excluded_from, select_scale_invariant_methods

SMALL_TIER = "small"
LARGE_TIER = "large"


class Tier(NamedTuple):
    """The data sets, methods and splits at one limit on the number of training rows."""

    sets: list[str]
    methods: list[Method]
    splits: int
    max_train_rows: int


def get_selected_datasets(config: Mapping[str, Any]) -> list[str]:
    """Return the names of the catalogue's entries that the study uses."""
    sources = config["data"]["sources"].items()
    default_names = [name for name, entry in sources if entry.get("realdata", True)]
    return config["realdata"].get("sets", default_names)


def get_selected_methods(config: Mapping[str, Any]) -> list[Method]:
    """Return the study's own methods, and then those of the main list that suit any scale of the response.

    A method of the main list that is excluded from the study still joins it if it is the baseline or the focus.
    """
    study = config["realdata"]
    main_methods = [
        method
        for method in select_scale_invariant_methods(config["methods"])
        if not is_excluded_from(method, "realdata") or method["label"] in (study["baseline"], study["focus"])
    ]
    return list({method["label"]: method for method in [*study["methods"], *main_methods]}.values())


def get_tiers(config: Mapping[str, Any]) -> dict[str, Tier]:
    """Return the tiers by name. The large tier has a subset, possibly empty, of the small tier's sets and methods."""
    study = config["realdata"]
    large = study["large"]
    sets = get_selected_datasets(config)
    methods = get_selected_methods(config)
    large_labels = {study["baseline"], study["focus"], *large["methods"]}
    return {
        SMALL_TIER: Tier(sets, methods, study["splits"], study["max_train_rows"]),
        LARGE_TIER: Tier(
            [name for name in sets if _is_large_dataset(config["data"]["sources"][name], study)],
            [method for method in methods if method["label"] in large_labels],
            large["splits"],
            large["max_train_rows"],
        ),
    }


def get_comparison_name(tier_name: str, source: str) -> str:
    """Return the name of the comparison on the data set `source`, which is also the stem of its data's file."""
    return f"realdata_{tier_name}_{source}"


def count_training_rows(row_count: int, train_share: float, max_train_rows: int) -> int:
    """Return the number of training rows in each split of a data set with `row_count` rows."""
    return min(int(train_share * row_count), max_train_rows)


def _is_large_dataset(entry: Mapping[str, Any], study: Mapping[str, Any]) -> bool:
    """Return whether the entry's `shape` has `large.min_rows` rows, and the large tier would train on more of them."""
    row_count = entry["shape"][0] if "shape" in entry else 0
    training_row_count = count_training_rows(row_count, study["train_share"], study["large"]["max_train_rows"])
    return row_count >= study["large"]["min_rows"] and training_row_count > study["max_train_rows"]


def find_conflicts(config: Mapping[str, Any]) -> Iterator[str]:
    """Yield a message for each setting of the study that names an unknown set or baseline.

    The defaults of `focus` and `large.methods` must stay valid in a config that replaces the methods, so the tables
    report an unknown label in those.
    """
    sources = config["data"]["sources"]
    baseline = config["realdata"]["baseline"]
    for name in get_selected_datasets(config):
        if name not in sources:
            yield f"realdata.sets: data.sources has no {name}. It has {', '.join(sources)}."
    if baseline not in (labels := [method["label"] for method in get_selected_methods(config)]):
        yield f"realdata.baseline: {baseline!r} is not among the study's methods, which are {', '.join(labels)}."
