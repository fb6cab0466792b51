"""`tokcli.embed`: follows text to the vectors that a model sees, and finds what lies near them."""
