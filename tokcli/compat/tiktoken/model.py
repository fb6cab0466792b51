"""Which encoding each of OpenAI's models has.

These are tiktoken's names exactly, which are not those of `tokcli.load`: programs catch the
KeyError for any other. Both tables may be added to.
"""

from __future__ import annotations

from tokcli.compat.tiktoken.core import Encoding
from tokcli.compat.tiktoken.registry import get_encoding

_GPT_3 = ("ada", "babbage", "curie", "davinci")
_GPT_3_FORMS = ("{}", "text-{}-001", "text-similarity-{}-001", "text-search-{}-doc-001")


def _by_name(**names: str) -> dict[str, str]:
    return {name: encoding for encoding, listed in names.items() for name in listed.split()}


MODEL_TO_ENCODING = _by_name(
    o200k_base="gpt-4.1 gpt-4o gpt-5 o1 o3 o4-mini",
    cl100k_base="babbage-002 davinci-002 gpt-3.5 gpt-3.5-turbo gpt-35-turbo gpt-4 "
    "text-embedding-3-large text-embedding-3-small text-embedding-ada-002",
    p50k_base="code-cushman-001 code-cushman-002 code-davinci-001 code-davinci-002 "
    "cushman-codex davinci-codex text-davinci-002 text-davinci-003",
    p50k_edit="code-davinci-edit-001 text-davinci-edit-001",
    r50k_base="code-search-ada-code-001 code-search-babbage-code-001",
    gpt2="gpt-2 gpt2",
) | {form.format(size): "r50k_base" for form in _GPT_3_FORMS for size in _GPT_3}

# The first that fits decides, so ft:gpt-4o comes before ft:gpt-4.
MODEL_PREFIX_TO_ENCODING = _by_name(
    o200k_base="chatgpt-4o- ft:gpt-4o gpt-4.1- gpt-4.5- gpt-4o- gpt-5 o1- o3- o4-mini-",
    o200k_harmony="gpt-oss-",
    cl100k_base="ft:babbage-002 ft:davinci-002 ft:gpt-3.5-turbo ft:gpt-4 "
    "gpt-3.5-turbo- gpt-35-turbo- gpt-4-",
)


def encoding_name_for_model(model_name: str) -> str:
    """The name of a model's encoding. An unknown model raises KeyError.

    >>> from tokcli.compat import tiktoken
    >>> tiktoken.encoding_name_for_model("gpt-4o-mini")
    'o200k_base'
    """
    prefixes = MODEL_PREFIX_TO_ENCODING.items()
    by_prefix = (encoding for prefix, encoding in prefixes if model_name.startswith(prefix))
    if name := MODEL_TO_ENCODING.get(model_name) or next(by_prefix, None):
        return name
    raise KeyError(
        f"Could not automatically map {model_name} to an encoding. Name one to get_encoding."
    )


def encoding_for_model(model_name: str) -> Encoding:
    """A model's encoding. An unknown model raises KeyError.

    >>> from tokcli.compat import tiktoken
    >>> tiktoken.encoding_for_model("gpt-4")
    <Encoding 'cl100k_base'>
    """
    return get_encoding(encoding_name_for_model(model_name))
