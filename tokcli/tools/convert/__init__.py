"""`tokcli.convert`: the checks and the report around `engine/conversion`."""
