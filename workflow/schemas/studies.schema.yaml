# `designpriors study` generates its options and their help from these properties.
description: Your studies, by name. A name consists of letters, digits, _ and -.
type: [object, "null"]
propertyNames:
  description: A study's name consists of letters, digits, _ and -.
  type: string
  pattern: "^\\w[\\w-]*$"
additionalProperties:
  type: object
  additionalProperties: false
  required: [file, formula]
  properties:
    file: {type: string, description: "A CSV, TSV, Excel, Parquet, SPSS, Stata or SAS file."}
    formula: {type: string, description: "The model, such as 'y ~ x1 + x2'. A dot means all other columns."}
    family:
      description: "The response family. auto detects a binary response, text classes and Surv(time, event)."
      $ref: "urn:designpriors:family-or-auto"
      default: auto
    trials: {type: string, description: "The column of trials, if the response counts successes."}
    offset: {type: string, description: "A column to add to the linear predictor, such as the log of an exposure."}
    success: {type: [string, number, boolean], description: The level of a binary response or status that is the event.}
    link: {enum: [logit, probit, cloglog], default: logit, description: The link under Jeffreys's prior.}
    keep:
      description: Terms that every model in the selection has.
      type: array
      items: {type: string}
    model_prior:
      description: The prior over models, which is uniform over either the models or their numbers of terms.
      enum: [uniform, beta-binomial]
      default: uniform
    search:
      description: Whether the selection scores every model or searches among them.
      enum: [auto, enumerate, sample]
      default: auto
    impute: {type: boolean, description: "Keep the rows that lack only predictors, and impute the training means."}
    split: {type: string, description: A column that marks each row as train or test.}
    group: {type: string, description: "A column, such as a patient's number, whose rows stay together in the splits. The posteriors fit its effects."}
    time: {type: string, description: A column of numbers or ISO dates. The latest rows are the test rows.}
    splits: {type: integer, minimum: 2, default: 25, description: The number of random splits.}
    test_share:
      description: The fraction of rows, or of groups, that a split holds out.
      type: number
      minimum: 0.05
      maximum: 0.9
      default: 0.25
    folds: {type: integer, minimum: 2, default: 5, description: The number of folds that tune each method on the training rows.}
    batch_size: {type: integer, minimum: 1, description: The number of splits in one job. It changes no result.}
    methods:
      description: Labels from the config's methods. By default, all that do not fix the noise variance.
      type: array
      minItems: 1
      uniqueItems: true
      items: {type: string}
    missing:
      description: Values that mean "missing", besides an empty cell.
      type: array
      items: {type: [string, number]}
    decimal: {enum: [".", ","], description: "The decimal mark, if the file is ambiguous."}
    separator: {type: string, pattern: "^([^\"\\r\\n]|tab)$", description: "The field delimiter, or tab."}
    header_row: {type: integer, minimum: 1, description: The number of the row that names the columns.}
    sheet: {type: [string, integer], description: The name of the workbook's sheet.}
    codes:
      description: Columns of an SPSS, Stata or SAS file that keep their numbers instead of their value labels.
      type: array
      items: {type: string}
    encoding: {type: string, description: "The encoding of the file, if it is not UTF-8, UTF-16 or cp1252."}
