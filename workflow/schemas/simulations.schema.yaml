description: Your simulation studies, by name.
type: [object, "null"]
propertyNames:
  description: A study's name consists of letters, digits, _ and -.
  type: string
  pattern: "^\\w[\\w-]*$"
additionalProperties:
  type: object
  additionalProperties: false
  properties:
    description: {type: string, default: "", description: A paragraph that opens the study's page.}
    generator:
      description: A function as module.name, which returns (X, y), (X, y, coef) or a SimulatedData.
      type: string
      pattern: &function "^\\w+(\\.\\w+)+$"
      default: designpriors.make_regression_data
    params:
      description: The generator's keyword arguments.
      type: object
      propertyNames: &identifier
        description: A name consists of letters, digits and _, and starts with a letter.
        type: string
        pattern: "^[^\\W\\d_]\\w*$"
      default: {}
    grid:
      description: For each keyword argument to vary, and for train_rows and test_rows, a list of its values.
      type: object
      propertyNames: *identifier
      additionalProperties: {type: array, minItems: 1, description: "A key of the grid has a list, such as [0.5, 2]."}
      default: {}
    sweep: {type: string, description: The key of the grid on the figures' horizontal axis.}
    family: {$ref: "urn:designpriors:family", default: gaussian}
    rows:
      type: object
      additionalProperties: false
      properties: {train: {type: integer, minimum: 2}, test: {type: integer, minimum: 1}}
    replicates: {type: integer, minimum: 1, default: 100, description: The number of data sets at each grid point.}
    methods:
      description: Labels from the config's methods. By default, all that do not fix the noise variance.
      type: array
      minItems: 1
      uniqueItems: true
      items: {type: string}
    metrics:
      description: Your own metrics, by name.
      type: object
      propertyNames: *identifier
      additionalProperties:
        description: "A metric is module.function, or {function: module.function, best: lowest}."
        type: [string, object]
        pattern: *function
        additionalProperties: false
        required: [function]
        properties:
          function: {type: string, pattern: *function}
          best: {enum: [lowest, highest, nominal]}
      default: {}
    folds: {type: integer, minimum: 2, default: 5, description: The number of folds that tune each method.}
    level:
      description: The nominal coverage of all intervals.
      type: number
      exclusiveMinimum: 0
      exclusiveMaximum: 1
      default: 0.95
    batch_size: {type: integer, minimum: 1, description: The number of data sets in one job. It changes no result.}
