"""The claims table, the report, the published snapshot and the messages at the end of a run."""
