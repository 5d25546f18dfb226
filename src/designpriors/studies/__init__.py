"""The steps that the workflow's rules call: data preparation, fits, tables, figures and claims."""
