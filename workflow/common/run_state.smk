# Read-only queries about the current Snakemake run.
#
# Snakemake has no documented API for these. This file holds every use of an undocumented attribute of `workflow`.

import os
import sys


def is_submitting_process():
    """Return False in a cluster job, which parses the workflow again on its node."""
    return workflow.is_main_process


def will_execute_jobs():
    """Return False in a dry run, and under an option that only inspects the workflow, such as --dag."""
    return workflow.executor_plugin is not None and not workflow.dryrun


def is_target_requested(target):
    """Return whether the command line names `target`."""
    return target in workflow.dag_settings.targets


def get_core_count():
    """Return the value of --cores, or this machine's number if that is absent or unlimited, as for a cluster."""
    cores = workflow.resource_settings.cores
    return cores if cores and cores < sys.maxsize else os.process_cpu_count()


def get_upstream_outputs(rule_name):
    """Map each output of the jobs on which those of `rule_name` depend, directly or not, to the name of its rule."""
    dag = workflow.dag
    jobs = dag.bfs(dag.dependencies, *(job for job in dag.jobs if job.rule.name == rule_name))
    outputs = {str(file): job.rule.name for job in jobs if job.rule.name != rule_name for file in job.output}
    return dict(sorted(outputs.items()))


def get_job_graph_outputs():
    """Return the outputs of all jobs that the targets depend on, whether or not they were up to date."""
    return {str(file) for job in workflow.dag.jobs for file in job.output}
