"""Train, run, explain and compare tokenizers.

>>> import tokcli
>>> tokcli.load("gpt2").encode("The quick brown fox")
[464, 2068, 7586, 21831]
"""

TYPE_CHECKING = False  # importing `typing` would cost more than encoding a line does
if TYPE_CHECKING:
    from tokcli._native import __version__
    from tokcli.engine.errors import TokcliError
    from tokcli.engine.observer import Observer
    from tokcli.engine.runtime.span import Span
    from tokcli.engine.tokenizer import Tokenizer, load
    from tokcli.tools.train.api import train

__all__ = ["Observer", "Span", "TokcliError", "Tokenizer", "__version__", "load", "train"]

# Where each is defined. It is imported on first use, so `import tokcli` costs next to nothing.
_HOMES = {
    "Observer": "tokcli.engine.observer",
    "Span": "tokcli.engine.runtime.span",
    "TokcliError": "tokcli.engine.errors",
    "Tokenizer": "tokcli.engine.tokenizer",
    "__version__": "tokcli._native",
    "count": "tokcli.tools.count.api",
    "CountResult": "tokcli.tools.count.result",
    "chunk": "tokcli.tools.chunk.api",
    "Chunk": "tokcli.tools.chunk.result",
    "chat": "tokcli.tools.chat.api",
    "ChatResult": "tokcli.tools.chat.result",
    "inspect": "tokcli.tools.inspect.api",
    "InspectResult": "tokcli.tools.inspect.result",
    "compare": "tokcli.tools.compare.api",
    "CompareResult": "tokcli.tools.compare.result",
    "embed": "tokcli.tools.embed.api",
    "EmbedResult": "tokcli.tools.embed.result",
    "info": "tokcli.tools.info.api",
    "InfoResult": "tokcli.tools.info.result",
    "convert": "tokcli.tools.convert.api",
    "ConvertResult": "tokcli.tools.convert.result",
    "extend": "tokcli.tools.extend.api",
    "ExtendResult": "tokcli.tools.extend.result",
    "pack": "tokcli.tools.pack.api",
    "PackResult": "tokcli.tools.pack.result",
    "load": "tokcli.engine.tokenizer",
    "train": "tokcli.tools.train.api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tokcli' has no attribute {name!r}")
    globals()[name] = export = getattr(__import__(_HOMES[name], fromlist=[name]), name)
    return export


def __dir__() -> list[str]:
    return __all__
