# From this folder: conda env create -f environment.yml. The dependencies are listed once, in pyproject.toml.
name: designpriors
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - c-compiler  # Snakemake's dependency immutables has no wheel for this Python
  - pip
  - pip:
      - -e .[slurm]
