type: object
additionalProperties: false
properties:
  synthetic:
    description: Generate small files instead of the downloads. For the smoke config only.
    type: boolean
  retries: {description: The number of retries after a failed download., type: integer, minimum: 0}
  timeout: {description: Seconds to wait for a server's response., type: number, exclusiveMinimum: 0}
  sources:
    description: The catalogue, by name.
    type: object
    propertyNames: {description: "A data set's name consists of letters, digits and _.", type: string, pattern: "^\\w+$"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [family, response]
      allOf:
        - if: {anyOf: [{required: [loader]}, {required: [path]}]}
          else: {description: "A data set is a download, a path or a loader.", required: [file, url, sha256]}
        - if: {required: [family], properties: {family: {$ref: "urn:designpriors:survival-family"}}}
          then: {required: [event]}
      properties:
        field: {type: string}
        credit: {type: string}
        licence: {type: string}
        caveat: {description: What a reader of the results should know., type: string}
        file: {description: "A name that ends in .csv, .rda or .RData.", type: string, pattern: "(?i)^[\\w.-]+\\.(csv|rda|rdata)$"}
        url: {type: string, pattern: "^https?://"}
        sha256: {type: string, pattern: "^[0-9a-f]{64}$"}
        path: {description: "A local file, instead of a download.", type: string}
        loader: {description: A function of sklearn.datasets whose data come with it., type: string, pattern: "^load_\\w+$"}
        options: {description: Keyword arguments for the loader., type: object}
        family: {$ref: "urn:designpriors:family"}
        features:
          description: The path of the features within an R file, such as Colon/X, or a list of such paths.
          anyOf: [{type: string}, {type: array, minItems: 1, items: {type: string}}]
        names: {description: The path of the feature names within an R file., type: string}
        parts:
          description: "Values for {part} in the paths, such as [train, test]. The parts' rows are stacked."
          type: array
          minItems: 1
          uniqueItems: true
          items: {type: string}
        response:
          description: "A column of the features' table or a path within the R file, or a list of them to average."
          anyOf: [{type: string}, {type: array, minItems: 1, items: {type: string}}]
        response_transform: &transform {enum: [log, log10, log1p]}
        event: {description: The column that says whether a survival time ended in the event., type: string}
        event_value: {description: The value of that column that marks an event., type: [string, number, boolean]}
        group: {description: "The column that identifies each row's group. It is not a feature.", type: string}
        drop_rows:
          description: Drop the rows in which one of these columns has the given value.
          type: object
          additionalProperties: {type: [string, number, boolean]}
        drop: &columns {description: "Features, by name or by pattern.", type: array, items: {type: string}}
        transform: {type: object, propertyNames: *transform, additionalProperties: *columns}
        missing: {enum: [columns, rows, fill]}
        distinct: {description: Keep only the first of identical rows., type: boolean}
        sample: {description: Keep this many rows at random., type: integer, minimum: 1}
        interactions: {description: Add the product of every two columns., type: boolean}
        max_features: {description: "Keep this many columns, those with the largest variances.", type: integer, minimum: 1}
        shape:
          description: The expected numbers of rows and columns after preparation.
          type: array
          minItems: 2
          maxItems: 2
          items: {type: integer}
        realdata: {description: "With false, `realdata` omits the data set unless its `sets` name it.", type: boolean}
