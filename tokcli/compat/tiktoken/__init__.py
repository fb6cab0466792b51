"""tiktoken's interface on tokcli's engine. tiktoken itself need not be installed.

>>> from tokcli.compat import tiktoken
>>> tiktoken.encoding_for_model("gpt-4o").encode("The quick brown fox")
[976, 4853, 19705, 68347]
"""

# This package is written for start-up time, as the warm path of `encode` is.
from tokcli.compat.tiktoken._install import VERSION, install
from tokcli.compat.tiktoken.core import Encoding
from tokcli.compat.tiktoken.model import encoding_for_model, encoding_name_for_model
from tokcli.compat.tiktoken.registry import get_encoding, list_encoding_names

__all__ = [
    "Encoding",
    "encoding_for_model",
    "encoding_name_for_model",
    "get_encoding",
    "install",
    "list_encoding_names",
]
__version__ = VERSION
