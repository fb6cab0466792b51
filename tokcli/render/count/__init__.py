"""The reports of `count`: a `table` for terminals, and `reports` for CI."""
