"""Encodes documents to a file of IDs."""
