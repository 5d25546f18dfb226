"""The workflow's steps for a study of a user's data file.

`prepare` reads the file and writes the `plan`. `fit_priors` and `fit_jeffreys` write the `results` of the fits.
`saving` collects the fitted models, and `report` assembles the sections that the `report_*` modules describe.
"""
