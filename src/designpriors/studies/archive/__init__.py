"""The archive for reviewers: `writing` assembles the results and the `software`, and `manifest` lists them."""
