description: The methods that every comparison fits. Each gives a copula or an estimator.
type: array
minItems: 1
items:
  type: object
  required: [label]
  if: {required: [estimator]}
  then:
    additionalProperties: false
    properties:
      label: &label
        description: The method's name in tables. Training mean, Least squares and No predictors are reserved.
        type: string
        minLength: 1
        not: {enum: [Training mean, Least squares, No predictors]}
      exclude_from: &exclusions
        description: The targets that do not take this method from the top-level `methods`.
        type: array
        uniqueItems: true
        items: {enum: [papers, realdata]}
      estimator:
        description: "A class as module.Name, or one for each family, as in {gaussian: module.A, binomial: module.B}."
        anyOf:
          - &class {type: string, pattern: "^\\w+(\\.\\w+)+$"}
          - type: object
            minProperties: 1
            propertyNames: {$ref: "urn:designpriors:family"}
            additionalProperties: *class
      params: {description: Keyword arguments for the class., type: object}
      grid:
        description: For each keyword to tune, a list of its values.
        type: object
        minProperties: 1
        additionalProperties: {type: array, minItems: 1}
      standardize: {description: Scale the features to mean 0 and SD 1 on the rows of each fit., type: boolean}
      full_rank: {description: Skip data whose training rows give a design of less than full rank., type: boolean}
  else:
    additionalProperties: false
    required: [copula]
    description: A method gives either a copula or an estimator.
    properties:
      label: *label
      exclude_from: *exclusions
      copula: {enum: [independent, gauss, t]}
      df: {type: number, minimum: 0.1, maximum: 1000}
      marginal: {enum: [laplace, normal, elastic_net]}
      l1_ratio:
        description: The elastic net's mixing, from 0 to 1, or a list of values to tune over.
        anyOf:
          - &fraction {type: number, minimum: 0, maximum: 1}
          - {type: array, minItems: 1, items: *fraction}
      shrinkage:
        description: auto, or a number from 0 to 1.
        anyOf: [{const: auto}, *fraction]
      noise_variance:
        description: auto, or a positive number.
        anyOf: [{const: auto}, {type: number, exclusiveMinimum: 0}]
