"""Compiles a `Spec` into the image that the native engine maps."""
