# The top level of the config. Each other file here, NAME.schema.yaml, is the schema of the section NAME.
# designpriors.studies.config.load_schema resolves each `$ref` to urn:designpriors:… from the family registry.
type: object
additionalProperties: false
required: [results_dir, seed, require_data, n_rates, methods, data, realdata, copula, jeffreys]
properties:
  results_dir:
    description: The directory of all outputs, without braces in its name.
    type: string
    pattern: "^[^{}]+$"
  seed:
    description: Every random draw derives from this and from the labels of its replicate.
    type: integer
    minimum: 0
  require_data:
    description: Fail the run if a download fails.
    type: boolean
  n_rates:
    description: The length of the grid of rates over which each method is tuned.
    type: integer
    minimum: 2
  simulation_batch_size:
    description: The default batch_size of the simulations. If null, their jobs are sized for the number of cores.
    type: [integer, "null"]
    minimum: 1
