"""Divides a data set into work units, and runs them on Ray."""
