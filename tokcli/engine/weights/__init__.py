"""A model's safetensors weights, mapped and never loaded whole."""
