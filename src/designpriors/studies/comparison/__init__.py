"""Compare prediction methods over repeated train/test splits of one data set.

`dataset` holds the data and the splits, and `methods` describes what is compared. `fit` tunes and scores one method on
one split, which gives one record. `paired` and `summary` turn the records into tables, and `compare` does all of this
in one call.
"""
