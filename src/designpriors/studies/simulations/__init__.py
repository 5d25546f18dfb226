"""Simulation studies from the config: a generator × a factorial grid × methods × replicates.

A *grid point* is one combination of the grid's values. A *data set* is one replicate of a grid point, and a *fit* is
one method on one data set. In the order in which a study runs:

- `settings` expands the config, and `user_functions` checks it against the user's functions;
- `planning` finds the fits that earlier runs lack, and divides them into `jobs`;
- `designs` stores the real features that grid points name;
- `fitting` runs a job: it calls the generator through `generation`, fits, and computes the built-in `metrics`;
- `scoring` applies the user's metrics to the stored fits;
- `collection` joins the records, and `estimates` reads them and computes Monte Carlo errors;
- `tables`, `figures` and `page` write the outputs, with the phrases of `labels`.
"""
