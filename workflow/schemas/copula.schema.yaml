description: The studies of the copula paper.
type: object
additionalProperties: false
properties:
  priors:
    description: The simulated design on which Table 1 checks each special case.
    type: object
    additionalProperties: false
    properties:
      rows: &at_least_two {type: integer, minimum: 2}
      features: *at_least_two
      correlation: {type: number, minimum: 0, exclusiveMaximum: 1}
      rates: {type: array, minItems: 1, uniqueItems: true, items: &positive {type: number, exclusiveMinimum: 0}}
  contours:
    description: Figures 1 to 3, on a grid of points × points from -limit to limit.
    type: object
    additionalProperties: false
    properties:
      correlations:
        type: array
        minItems: 1
        items: {type: number, exclusiveMinimum: -1, exclusiveMaximum: 1}
      rate: *positive
      limit: *positive
      points: {type: integer, minimum: 11}
  simulation:
    description: Table 2 and Figure 4.
    type: object
    additionalProperties: false
    properties:
      replicates: *at_least_two
      batch_size: &count {type: integer, minimum: 1}
      estimator_batch_size: *count
      bootstrap: *at_least_two
      scenarios:
        type: object
        propertyNames: {type: string, pattern: "^[A-Za-z0-9_]+$"}
        additionalProperties:
          type: object
          additionalProperties: false
          required: [coefficients, blocks, noise_sd, rows]
          properties:
            coefficients:
              description: Runs of [value, count].
              type: array
              minItems: 1
              items: {type: array, minItems: 2, maxItems: 2, prefixItems: [{type: number}, *count]}
            blocks:
              description: Leading runs of features with a common normal term. The other features are iid N(0, 1).
              type: array
              items:
                type: object
                additionalProperties: false
                required: [size, shared_variance, own_variance]
                properties:
                  size: *count
                  shared_variance: {type: number, minimum: 0}
                  own_variance: *positive
            noise_sd: *positive
            rows:
              type: object
              additionalProperties: false
              required: [train, validation, test]
              properties: {train: {type: integer, minimum: 3}, validation: *count, test: *count}
  diabetes:
    description: Table 3 and Figure 5. The splits are in addition to the one that represents the paper's.
    type: object
    additionalProperties: false
    properties:
      train_rows: {type: integer, minimum: 20, maximum: 441}
      folds: *at_least_two
      splits: *at_least_two
      batch_size: *count
      estimator_batch_size: *count
  colon:
    description: Table 4. The splits are in addition to the paper's.
    type: object
    additionalProperties: false
    properties:
      train_rows: {type: integer, minimum: 10, maximum: 60}
      genes: *count
      folds: *at_least_two
      splits: *at_least_two
      batch_size: *count
      estimator_batch_size: *count
  energy:
    description: Table 5 and the stationarity tests.
    type: object
    additionalProperties: false
    properties:
      train_fraction: {type: number, minimum: 0.05, maximum: 0.95}
      resamples: *count
      resample_rows: {type: integer, minimum: 20}
      folds: *at_least_two
      batch_size: *count
      test_blocks: *at_least_two
      bootstrap: *at_least_two
      max_lag: {type: integer, minimum: 0}
