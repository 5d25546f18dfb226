# The hooks run the tool versions in uv.lock, as CI does.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: uv run ruff check --fix --force-exclude
        language: unsupported
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: uv run ruff format --force-exclude
        language: unsupported
        types: [python]
      - id: snakefmt
        name: snakefmt
        entry: uv run snakefmt
        language: unsupported
        files: (^Snakefile|\.smk)$
