"""The Slurm profile against the executor plugin's polling loop, with Slurm's commands mocked."""

import asyncio
from contextlib import nullcontext
from unittest.mock import AsyncMock, MagicMock

import pytest
from support.paths import ROOT

from designpriors.studies.config import read_yaml

pytestmark = pytest.mark.slow

plugin = pytest.importorskip("snakemake_executor_plugin_slurm")

DEFAULT_MIN_JOB_AGE_SECONDS = 300


def poll_running_job(monkeypatch, min_job_age):
    """Poll once for a running job. Return the program that the plugin called, and its maximum polling interval."""
    profile = read_yaml(ROOT / "profiles" / "slurm" / "config.yaml")
    executor = MagicMock(
        run_uuid="run",
        status_rate_limiter=nullcontext(),
        next_seconds_between_status_checks=10**6,  # The plugin clips this to its maximum.
        _status_query_min_seconds=0,
        _status_query_max_seconds=0,
        _status_query_calls=0,
        _status_query_total_seconds=0,
    )
    executor.get_status_command.return_value = profile["slurm-status-command"]
    executor.workflow.executor_settings = MagicMock(
        status_attempts=1, init_seconds_before_status_checks=profile["slurm-init-seconds-before-status-checks"]
    )
    query = AsyncMock(return_value=({"1": "RUNNING"}, 0.1))
    monkeypatch.setattr(plugin, "query_job_status", query)
    monkeypatch.setattr(plugin, "get_min_job_age", lambda: min_job_age)
    monkeypatch.setattr(plugin, "is_query_tool_available", lambda name: True)

    async def list_active_jobs():
        return [job async for job in plugin.Executor.check_active_jobs(executor, [MagicMock(external_jobid="1")])]

    assert len(asyncio.run(list_active_jobs())) == 1
    return query.call_args.args[0].split()[0], executor.next_seconds_between_status_checks


def test_squeue_is_used_with_default_min_job_age(monkeypatch):
    program, max_interval = poll_running_job(monkeypatch, DEFAULT_MIN_JOB_AGE_SECONDS)
    assert program == "squeue"
    assert max_interval < DEFAULT_MIN_JOB_AGE_SECONDS


def test_sacct_is_used_when_min_job_age_is_near_polling_interval(monkeypatch):
    _, max_interval = poll_running_job(monkeypatch, DEFAULT_MIN_JOB_AGE_SECONDS)
    program, _ = poll_running_job(monkeypatch, max_interval + 10)
    assert program == "sacct"
