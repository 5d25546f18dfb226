"""The catalogue's data sets: fetching, receipts, reading and preparing."""
