"""From a formula and a table to a design matrix and a response.

`design.build_design` runs four steps, none of which imports a later one.

1. `parsing` expands the formula into terms. It needs only the names of the table's columns.
2. `row_selection` drops the rows that have missing values.
3. `response` evaluates the left side, chooses the `Family` and encodes the response for it.
4. `encoder_fitting` learns levels, contrasts and the state of transforms from the right side. Its result is an
   `encoder.DesignEncoder`, which encodes training rows and new rows with the same code, and which a saved model holds.
   `groups` learns the groups of any group terms for it.

The modules use these words:

input
    A column of the table that the formula reads.
variable
    An operand of a term: a column, or a Python expression such as `log(x)` or `C(site)`. formulaic calls it a `Factor`.
factor
    A categorical variable, except where the word refers to formulaic's class.
term
    A product of variables, such as `x:site`. It gives one or more columns of the design matrix.
group term
    A random intercept, such as `(1 | site)`. It reads *grouping columns*, which are not inputs, and gives each row an
    integer code instead of columns of the design matrix.

A loaded model predicts without importing formulaic, unless it has a transform such as `bs()`. So `encoder` and `trees`,
and the modules that they import, may import formulaic only lazily.
"""
