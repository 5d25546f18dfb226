"""Snakemake's entry point with less frequent garbage collection, which otherwise takes a fifth of its start-up time."""

import atexit
import gc

if __name__ == "__main__":
    gc.set_threshold(200_000, 50, 100)
    # Skip the interpreter's final collection.
    atexit.register(gc.freeze)
    from snakemake.cli import main

    main()
