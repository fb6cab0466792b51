"""The `report` of `train`: its `summary`, its `trace` and that as a `page`, and a `sweep`."""
