"""Reference implementations, generated data and process helpers that several test modules share."""
