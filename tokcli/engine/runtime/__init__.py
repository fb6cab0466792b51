"""Runs a compiled image: text to IDs, IDs back to text, and tokens by ID."""
