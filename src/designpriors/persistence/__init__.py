"""The saved-model format, which docs/models.md specifies.

`model` has the loaded model and the top level of its record, and `encoder_record` has the record's `design`. The keys
and values of a released format never change: any change needs a new format version, and a migration of the old ones.
"""
