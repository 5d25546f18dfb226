description: The studies of the paper on Jeffreys's prior.
type: object
additionalProperties: false
required: [table1, prostate, simulated, properties, samplers, charge]
properties:
  table1:
    type: object
    additionalProperties: false
    required: [successes, rows, draws, batch_size, settings]
    properties:
      successes:
        description: The successes at x = 0 and at x = 1.
        type: array
        minItems: 2
        maxItems: 2
        items: {type: integer, minimum: 0}
      rows:
        description: The rows at x = 0 and at x = 1.
        type: array
        minItems: 2
        maxItems: 2
        items: &count {type: integer, minimum: 1}
      draws: &draws {description: The number of importance draws., type: integer, minimum: 100}
      batch_size: *count
      settings:
        description: The rows of the table.
        type: array
        minItems: 1
        uniqueItems: true
        items:
          type: object
          additionalProperties: false
          required: [df, prior_kappa, posterior_kappa]
          properties:
            df: &positive {type: number, exclusiveMinimum: 0}
            prior_kappa: *positive
            posterior_kappa: *positive
  prostate:
    type: object
    additionalProperties: false
    required: [target_se, batch_size, paper]
    properties:
      target_se: &target_se
        description: The target standard error of each log evidence, above 0 and at most 0.5.
        type: number
        exclusiveMinimum: 0
        maximum: 0.5
      batch_size: *count
      paper:
        description: The settings of the paper's sampler.
        type: object
        additionalProperties: false
        required: [draws, prior_df, prior_kappa, posterior_df, posterior_kappa]
        properties:
          draws: *draws
          prior_df: *positive
          prior_kappa: *positive
          posterior_df: *positive
          posterior_kappa: *positive
  simulated:
    type: object
    additionalProperties: false
    required: [men, covariates, coefficients]
    properties:
      men: {type: integer, minimum: 50}
      covariates:
        type: object
        additionalProperties: false
        required: [age, log_psa, ppb, gleason, stage]
        properties:
          age: &normal
            type: object
            additionalProperties: false
            required: [mean, sd]
            properties: {mean: &number {type: number}, sd: *positive}
          log_psa: *normal
          ppb:
            description: The two shapes of a beta distribution.
            type: object
            additionalProperties: false
            required: [a, b]
            properties: {a: *positive, b: *positive}
          gleason: &probabilities
            description: The probabilities of the three levels.
            type: array
            minItems: 3
            maxItems: 3
            items: *positive
          stage: *probabilities
      coefficients:
        type: object
        additionalProperties: false
        required: [intercept, age, log_psa, ppb, gleason, stage]
        properties:
          intercept: *number
          age: *number
          log_psa: *number
          ppb: *number
          gleason: &contrasts
            description: The coefficients of the second and third levels.
            type: array
            minItems: 2
            maxItems: 2
            items: *number
          stage: *contrasts
  properties:
    type: object
    additionalProperties: false
    required: [covariate, points]
    properties:
      covariate:
        description: The distinct values of the covariate on which the theorems are checked.
        type: array
        minItems: 3
        maxItems: 20
        uniqueItems: true
        items: *number
      points: {description: The points along each axis of the contour plots., type: integer, minimum: 21}
  samplers:
    type: object
    additionalProperties: false
    required: [runs, draws, batch_size]
    properties:
      runs: *count
      draws: *draws
      batch_size: *count
  charge:
    type: object
    additionalProperties: false
    required: [rows, mass_rows, target_se]
    properties:
      rows:
        description: The sizes of the designs on which the evidence penalty is measured.
        type: array
        minItems: 2
        items: &rows {type: integer, minimum: 20}
      mass_rows: *rows
      target_se: *target_se
