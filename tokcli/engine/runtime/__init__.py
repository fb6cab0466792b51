"""Runs a compiled image: text to an `Encoding`, IDs back to text, and tokens by ID."""
