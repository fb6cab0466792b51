"""A model's safetensors weights, read as they are needed and never loaded whole."""
