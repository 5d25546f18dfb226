"""The `designpriors` command."""

lazy from designpriors.cli.commands import main

__all__ = ["main"]
