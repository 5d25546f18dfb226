# The values of the directives with which a rule runs a step, a function of designpriors.studies.
#
#     log:        get_log_file("RULE/{wildcard}")
#     benchmark:  get_benchmark_file("RULE/{wildcard}")
#     resources:  **get_resources()
#     params:     **step("module:function", setting=value)
#     shell:      STEP

import hashlib
import json
import os
import sys

from designpriors.studies.step import compute_step_hash, encode_job

STEP = "{params.python:q} -m designpriors.studies.step {params.job} > {log:q} 2>&1"


def get_log_file(job_name):
    """Return the log of a job. `job_name` is the rule's name and then its wildcards, separated by slashes."""
    return f"{RESULTS}/logs/{job_name}.log"


def get_benchmark_file(job_name):
    """Return the file of a job's run time and memory use. `job_name` is as in `get_log_file`."""
    return f"{RESULTS}/benchmarks/{job_name}.tsv"


def get_resources(mem_mb=1000, runtime=10):
    """Return a job's memory in MB and its run time in minutes. Either may be a function, as Snakemake allows.

    These cannot be a profile's default-resources, which another profile or the option --default-resources replaces.
    """
    return {"mem_mb": mem_mb, "runtime": runtime}


def step(function, untracked=None, method=None, method_group=None, **settings):
    """Return the params with which STEP calls a step.

    Snakemake reruns a job when the param `call` changes. It does not track params that are functions of `input`, so
    the interpreter's path, the number of threads and `untracked` cause no rerun.

    Parameters
    ----------
    function : str
        The step, as "module:name" relative to designpriors.studies.
    untracked : dict or function without arguments, optional
        Keyword arguments that cannot change the results.
    method, method_group : function of the wildcards, optional
        Gives the method, or the list of methods, that the job fits. Their code is then part of the step's hash.
    **settings
        The step's other keyword arguments. Each is a JSON value, or a function of the wildcards that returns one.
    """

    def get_methods(wildcards):
        if method_group:
            return method_group(wildcards)
        return [method(wildcards)] if method else []

    def build_call(wildcards):
        methods = get_methods(wildcards)
        return {
            "function": function,
            "code_hash": get_submitted_hash(function, methods),
            "methods": methods,
            "settings": {name: value(wildcards) if callable(value) else value for name, value in settings.items()},
        }

    def build_token(wildcards, input, output, threads):
        context = {
            "input": dict(input.items()),
            "output": dict(output.items()),
            "wildcards": dict(wildcards.items()),
            "threads": threads,
            "untracked": untracked() if callable(untracked) else untracked or {},
        }
        return encode_job(build_call(wildcards), context)

    return {
        "python": lambda wildcards, input: sys.executable,
        "call": lambda wildcards: json.dumps(build_call(wildcards)),
        "job": build_token,
    }


def get_submitted_hash(function, methods):
    """Return the step's hash at the time of submission.

    A cluster job parses this file again, possibly after an edit, so it inherits the hash through the environment.
    """
    module_name = function.partition(":")[0]
    variable = f"DESIGNPRIORS_STEP_{module_name.replace('.', '_')}"
    if methods:
        methods_digest = hashlib.sha256(json.dumps(methods).encode()).hexdigest()
        variable += f"_{methods_digest[:8]}"
    if is_submitting_process() or variable not in os.environ:
        os.environ[variable] = compute_step_hash(function, methods)
    return os.environ[variable]
