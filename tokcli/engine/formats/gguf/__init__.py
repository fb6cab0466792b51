"""The tokenizer inside a llama.cpp model."""
