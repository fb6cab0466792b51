"""Decodes files of IDs to text."""
