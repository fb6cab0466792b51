"""Counts tokens, prices them, and checks them against a budget or a baseline."""
