"""Train, run, explain and compare tokenizers.

>>> import tokcli
>>> tokcli.load("gpt2").encode("The quick brown fox")
[464, 2068, 7586, 21831]
"""

TYPE_CHECKING = False  # importing `typing` would cost more than encoding a line does
if TYPE_CHECKING:
    from tokcli._native import DecodeStream, __version__
    from tokcli.engine.errors import TokcliError
    from tokcli.engine.observer import Observer
    from tokcli.engine.runtime.span import Span
    from tokcli.engine.tokenizer import Tokenizer, load
    from tokcli.engine.tokenizer.encoding import Encoding
    from tokcli.tools.chat.api import chat
    from tokcli.tools.chat.result import ChatResult
    from tokcli.tools.chunk.api import chunk
    from tokcli.tools.chunk.result import Chunk
    from tokcli.tools.common.results import ErrorWithResult
    from tokcli.tools.compare.api import compare
    from tokcli.tools.compare.result import CompareResult
    from tokcli.tools.convert.api import convert
    from tokcli.tools.convert.result import ConvertResult
    from tokcli.tools.count.api import count
    from tokcli.tools.count.result import CountResult
    from tokcli.tools.embed.api import embed
    from tokcli.tools.embed.result import EmbedResult
    from tokcli.tools.extend.api import extend
    from tokcli.tools.extend.result import ExtendResult
    from tokcli.tools.info.api import info
    from tokcli.tools.info.result import InfoResult
    from tokcli.tools.inspect.api import inspect
    from tokcli.tools.inspect.result import InspectResult
    from tokcli.tools.pack.api import pack
    from tokcli.tools.pack.result import PackResult
    from tokcli.tools.train.api import train
    from tokcli.tools.trim.api import trim
    from tokcli.tools.trim.result import TrimResult

__all__ = [
    "ChatResult",
    "Chunk",
    "CompareResult",
    "ConvertResult",
    "CountResult",
    "DecodeStream",
    "EmbedResult",
    "Encoding",
    "ErrorWithResult",
    "ExtendResult",
    "InfoResult",
    "InspectResult",
    "Observer",
    "PackResult",
    "Span",
    "TokcliError",
    "Tokenizer",
    "TrimResult",
    "__version__",
    "chat",
    "chunk",
    "compare",
    "convert",
    "count",
    "embed",
    "extend",
    "info",
    "inspect",
    "load",
    "pack",
    "train",
    "trim",
]

# Where each is defined. It is imported on first use, so `import tokcli` costs next to nothing.
_HOMES = {
    "ChatResult": "tokcli.tools.chat.result",
    "Chunk": "tokcli.tools.chunk.result",
    "CompareResult": "tokcli.tools.compare.result",
    "ConvertResult": "tokcli.tools.convert.result",
    "CountResult": "tokcli.tools.count.result",
    "DecodeStream": "tokcli._native",
    "EmbedResult": "tokcli.tools.embed.result",
    "Encoding": "tokcli.engine.tokenizer.encoding",
    "ErrorWithResult": "tokcli.tools.common.results",
    "ExtendResult": "tokcli.tools.extend.result",
    "InfoResult": "tokcli.tools.info.result",
    "InspectResult": "tokcli.tools.inspect.result",
    "Observer": "tokcli.engine.observer",
    "PackResult": "tokcli.tools.pack.result",
    "Span": "tokcli.engine.runtime.span",
    "TokcliError": "tokcli.engine.errors",
    "Tokenizer": "tokcli.engine.tokenizer",
    "TrimResult": "tokcli.tools.trim.result",
    "__version__": "tokcli._native",
    "chat": "tokcli.tools.chat.api",
    "chunk": "tokcli.tools.chunk.api",
    "compare": "tokcli.tools.compare.api",
    "convert": "tokcli.tools.convert.api",
    "count": "tokcli.tools.count.annotated",
    "embed": "tokcli.tools.embed.api",
    "extend": "tokcli.tools.extend.api",
    "info": "tokcli.tools.info.api",
    "inspect": "tokcli.tools.inspect.api",
    "load": "tokcli.engine.tokenizer",
    "pack": "tokcli.tools.pack.api",
    "train": "tokcli.tools.train.api",
    "trim": "tokcli.tools.trim.api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tokcli' has no attribute {name!r}")
    globals()[name] = export = getattr(__import__(_HOMES[name], fromlist=[name]), name)
    return export


def __dir__() -> list[str]:
    return __all__
