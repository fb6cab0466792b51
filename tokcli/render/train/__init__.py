"""The `report` of `train`: its `summary`, its `trace`, and the table of a `sweep`."""
