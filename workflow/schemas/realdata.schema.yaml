type: object
additionalProperties: false
properties:
  sets:
    description: Names from data.sources. By default, all that do not set `realdata` to false.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: string}
  splits: {description: The number of random splits of each data set., type: integer, minimum: 1}
  train_share: {description: The fraction of rows to train on., type: number, minimum: 0.1, maximum: 0.95}
  max_train_rows: {description: The maximum number of training rows., type: integer, minimum: 10}
  folds: {description: The number of folds that tune each method on the training rows., type: integer, minimum: 2}
  baseline: {description: The label of the method that the others are measured against., type: string}
  methods: {$ref: "#/properties/methods"}
  focus: {description: The label of the method that the table `pairwise` compares with each other one., type: string}
  large:
    description: The large tier, which repeats the study with more training rows on the sets that have them.
    type: object
    additionalProperties: false
    properties:
      min_rows: {description: The minimum number of rows in the `shape` of a data set., type: integer, minimum: 1}
      max_train_rows: {description: The maximum number of training rows., type: integer, minimum: 10}
      splits: {description: The number of random splits of each data set., type: integer, minimum: 1}
      methods:
        description: Labels of the study's methods. The baseline and the focus are always included.
        type: array
        uniqueItems: true
        items: {type: string}
