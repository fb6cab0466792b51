"""Model-written conversations, and a tokenizer that has any template's special tokens."""

import re

from tokcli.engine.observer import SILENT
from tokcli.engine.spec import AddedToken, Pattern, RankBpe, Spec, Split
from tokcli.engine.spec.patterns import PATTERNS
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.formatter import PromptFormatter
from tokcli.tools.chat.templates import TemplateChoice

ROLE_TOKENS = {"bos_token": "<BOS>", "eos_token": "<EOS>"}
_SPECIAL_TOKEN = r"<[|｜][^<>\s'\"]+>|</?[A-Za-z_:]+\|?>|\[/?[A-Z_]+\]"


def say(*turns):
    """`say("user", "Hi", "assistant", "Hello")` as messages."""
    return [{"role": r, "content": text} for r, text in zip(turns[::2], turns[1::2], strict=True)]


TURNS = say(
    *("user", "What is the capital of France?", "assistant", "Paris."),
    *("user", "And of 日本?", "assistant", "Tokyo, or 東京."),
)
SYSTEM = say("system", "Answer briefly.")
WEATHER = {
    "type": "function",
    "function": {
        "name": "weather",
        "description": "Today's weather in a city.",
        "parameters": {
            "type": "object",
            "properties": {
                "city": {"type": "string", "description": "Such as Kraków & <Oslo>."},
                "unit": {"type": "string", "enum": ["C", "F"], "description": "Degrees."},
            },
            "required": ["city"],
        },
    },
}


def tool_use(arguments, result="4 degrees"):
    function = {"name": "weather", "arguments": arguments}
    call = {"id": "call00001", "type": "function", "function": function}
    return [
        *say("user", "Is it cold in Oslo?"),
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call00001", "content": result},
        *say("assistant", "Yes, quite."),
    ]


def formatter_for(source, observer=SILENT, **settings):
    """Its tokens are bytes, so a mask is exact to the character. Only BOS and EOS are special."""
    texts = [*ROLE_TOKENS.values(), *sorted(set(re.findall(_SPECIAL_TOKEN, source)))]
    if "'<|' +" in source:
        texts += [f"<|{role}|>" for role in ("system", "user", "assistant")]
    spec = Spec(
        added=tuple(
            AddedToken(id, text, special=id < 258)
            for id, text in enumerate(dict.fromkeys(texts), 256)
        ),
        pre_tokenizers=(Split(Pattern(PATTERNS["gpt2"], "tiktoken")),),
        model=RankBpe(tuple(bytes([byte]) for byte in range(256))),
        roles={"bos": 256, "eos": 257},
    )
    choice = TemplateChoice("sample", {"default": source})
    return PromptFormatter(Tokenizer.from_spec(spec), choice, observer=observer, **settings)
