# The registry of comparisons of methods. Each method has separate files, so changing one refits no other.

from typing import NamedTuple

from designpriors.studies.comparison.methods import is_built_in, make_file_stem, select_paper_methods, select_priors


class Comparison(NamedTuple):
    """The data set's file, the methods by file stem, and the settings of a comparison.fit.FitProtocol."""

    dataset: str
    methods: dict
    protocol: dict


COMPARISONS = {}


wildcard_constraints:
    method=r"\w+",
    study=r"[\w-]+",


def index_by_file_stem(methods):
    """Return `methods` by the stem of their files, which is the value of the wildcard `method`."""
    return {make_file_stem(method): method for method in methods}


PAPER_METHODS = select_paper_methods(config["methods"])
PAPER_METHODS_BY_STEM = index_by_file_stem(PAPER_METHODS)


def make_protocol(**settings):
    """Return the settings of a comparison.fit.FitProtocol, with the config's `seed` and `n_rates`."""
    return select_keys(config, "seed", "n_rates") | settings


def make_method_batch_names(method, replicate_count, batch_size, estimator_batch_size=None):
    """Name the batches of one method. An estimator, such as the posterior, is slower and can have smaller ones."""
    if estimator_batch_size is not None and "estimator" in method:
        batch_size = min(batch_size, estimator_batch_size)
    return make_batch_names(replicate_count, batch_size)


def register_comparison(
    study,
    *,
    splits,
    batch_size,
    estimator_batch_size=None,
    dataset=None,
    methods=PAPER_METHODS,
    **protocol_settings,
):
    """Register a comparison for the rule fit_splits, and return the files of its records.

    Parameters
    ----------
    study : str
        The comparison's name.
    splits, batch_size : int
        The number of splits in total, and in one job.
    estimator_batch_size : int, optional
        A smaller `batch_size` for the methods that are not copula priors.
    dataset : str, default `study`
        The argument of `dataset_file` that gives the data and their splits.
    methods : list of dict, default those of the papers
        The methods to compare.
    **protocol_settings
        The settings of a comparison.fit.FitProtocol, such as `folds`.
    """
    COMPARISONS[study] = Comparison(
        dataset=dataset_file(dataset or study),
        methods=index_by_file_stem(methods),
        protocol=make_protocol(**protocol_settings),
    )
    return list_split_files(
        study, lambda method: make_method_batch_names(method, splits, batch_size, estimator_batch_size)
    )


def list_split_files(study, list_batches):
    """Return the file of records for each method of the comparison `study` and each of `list_batches(method)`."""
    methods = COMPARISONS[study].methods
    return [f"{WORK}/splits/{study}/{stem}/{batch}.csv" for stem in methods for batch in list_batches(methods[stem])]


def get_compared_method(wildcards):
    """Return the config entry of the method that a job of fit_splits fits."""
    return COMPARISONS[wildcards.study].methods[wildcards.method]


def get_split_protocol(wildcards):
    """Return the protocol of a job of fit_splits, restricted to that job's method."""
    return COMPARISONS[wildcards.study].protocol | {"methods": [get_compared_method(wildcards)]}


def get_split_priority(wildcards):
    """Start one short job early, which compiles the logistic solver, and the others last so that they do not wait."""
    is_compiling_job = wildcards.study == "colon_all_genes" and wildcards.method == next(iter(PAPER_METHODS_BY_STEM))
    return 2 if is_compiling_job else -1


def get_split_threads(wildcards):
    """Give each of the posterior's chains a core where its one fit is the longest job of the papers."""
    method = get_compared_method(wildcards)
    return 4 if wildcards.study == "colon_all_genes" and "estimator" in method and is_built_in(method) else 1


def estimate_split_memory(wildcards, input):
    """Estimate in MB the memory of a job of fit_splits."""
    return 1000 + 20 * os.path.getsize(input.dataset) // 10**6


def estimate_split_runtime(wildcards, input):
    """Estimate in minutes the run time of a job of fit_splits."""
    return 30 + 5 * os.path.getsize(input.dataset) // 10**6
