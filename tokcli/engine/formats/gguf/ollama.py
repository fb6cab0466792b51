"""Translates the keys of Ollama's GGUF files to llama.cpp's, as Ollama does on loading."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from typing import Any

from tokcli.engine.formats.gguf.vocabulary import PREFIX, TEMPLATE_KEY
from tokcli.engine.formats.json_fields import Fields
from tokcli.engine.formats.limits import Malformed

# Ollama's converter writes "default" for a pattern that it does not know.
_PRE_TOKENIZER_OF_ARCHITECTURE = {"gptoss": "gpt-4o", "llama4": "llama4", "mistral3": "tekken"}
_LLAMA3_EOT_ID = 128009


def in_llama_cpp_terms(metadata: Mapping[str, Any]) -> dict[str, Any]:
    header = Fields(metadata)
    architecture = header.get("general.architecture", str, "")
    model, pre = (header.get(PREFIX + key, str, "") for key in ("model", "pre"))
    changes: dict[str, Any] = {}
    if model == "llama" and "gemma4" in (pre, architecture) and f"{PREFIX}merges" in header:
        changes["model"] = "gemma4"  # its scores are only the IDs
    if model == "gpt2" and pre in ("", "default"):
        if architecture in _PRE_TOKENIZER_OF_ARCHITECTURE:
            changes["pre"] = _PRE_TOKENIZER_OF_ARCHITECTURE[architecture]
        elif _is_llama3(header, pre):
            changes["pre"] = "llama-bpe"
    if isinstance(charmap := metadata.get(f"{PREFIX}precompiled_charsmap"), list):
        try:
            changes["precompiled_charsmap"] = base64.b64decode("".join(charmap), validate=True)
        except (TypeError, ValueError):
            raise Malformed("its precompiled character map is damaged. Fetch it again.") from None
    return {**metadata, **{PREFIX + key: value for key, value in changes.items()}}


def _is_llama3(header: Fields, pre: str) -> bool:
    """Judged by the vocabulary. If the file names a pre-tokenizer, the template must agree too."""
    tokens = header.get(f"{PREFIX}tokens", list, [])
    if tokens[_LLAMA3_EOT_ID : _LLAMA3_EOT_ID + 1] != ["<|eot_id|>"]:
        return False
    return not pre or "<|start_header_id|>" in header.get(TEMPLATE_KEY, str, "")
