"""Speeds up a tokenizer of transformers, and keeps its answers.

    tokenizer = accelerate(AutoTokenizer.from_pretrained("openai-community/gpt2"))

Importing this module imports transformers, which tokcli does not install.
"""

from tokcli.compat.transformers.accelerator import Status
from tokcli.compat.transformers.tokenizer import accelerate, status

__all__ = ["Status", "accelerate", "status"]
