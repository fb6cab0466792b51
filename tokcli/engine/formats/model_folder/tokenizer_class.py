"""The class that a new folder names, and the settings that the source left to its own class.

A class such as BertTokenizer has defaults, and methods that processors call, so the source's is
kept. But it also builds the pipeline anew, so it gives way to the generic one if IDs would change.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tokcli.engine.compiler.pipeline import ends_in_byte_level
from tokcli.engine.formats import classes
from tokcli.engine.formats.classes.build import unlisted
from tokcli.engine.formats.classes.choice import choose
from tokcli.engine.formats.classes.settings import Settings
from tokcli.engine.formats.classes.table import GENERIC, RECIPES
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.formats.model_folder.source import Source
from tokcli.engine.formats.tokenizer_json.writer import as_written
from tokcli.engine.spec import Spec
from tokcli.engine.util.filenames import CONFIG

WITH_TYPE_IDS = ["input_ids", "token_type_ids", "attention_mask"]
_TYPE_IDS_LAST = ["input_ids", "attention_mask", "token_type_ids"]
_BERTS = """
    Bert BertJapanese ConvBert DPRContextEncoder DPRQuestionEncoder Electra LayoutLM Lxmert
    MarkupLM MobileBert SqueezeBert
"""
# Where a class differs from the generic one. The downstream suite compares these with transformers.
CLASS_SETTINGS: dict[str, dict[str, Any]] = {
    name: settings
    for names, settings in (
        (_BERTS, {"model_input_names": WITH_TYPE_IDS}),
        ("Deberta DebertaV2 LayoutLMv2", {"model_input_names": _TYPE_IDS_LAST}),
        ("FNet", {"model_input_names": ["input_ids", "token_type_ids"]}),
        ("CodeLlama Cohere Ergo Gemma Llama Siglip2 XLNet", {"padding_side": "left"}),
    )
    for name in names.split()
}


def source_class(source: Source) -> str:
    """As the table of classes names it, or "" if the source's files tell nothing."""
    if source.spec is None or not choose(source.files).name:
        return ""
    return classes.auto_class(source.files, source.spec).removesuffix("Tokenizer")


def class_settings(name: str, source: Source) -> dict[str, Any]:
    """The defaults of the class `name`, as a tokenizer_config.json would state them."""
    defaults = dict(CLASS_SETTINGS.get(name, {}))
    if name not in RECIPES or source.spec is None:
        return defaults
    with suppress(Malformed):  # the class would fail on these files, so it has nothing to add
        settings = Settings(source.files, RECIPES[name].defaults)
        named = {key: token.text for key, token in settings.named()}
        special = (token.text for token in unlisted(RECIPES[name], source.spec, settings, ()))
        extra = [text for text in special if text not in named.values()]
        defaults |= named
        if extra and RECIPES[name].extend and settings.extra is None:  # such as T5's sentinels
            defaults["additional_special_tokens"] = extra
    return defaults


def class_to_keep(name: str, config: Mapping[str, Any], spec: Spec) -> str | None:
    """The full name of the class `name`, if with the settings `config` it gives `spec`'s IDs."""
    if name == GENERIC or name not in RECIPES:
        return None
    files = {CONFIG: json.dumps({**config, "tokenizer_class": f"{name}Tokenizer"}).encode()}
    spec = as_written(spec)
    theirs = classes.as_auto_tokenizer(files, spec)
    # Two patterns may part ways on a text that no probe holds, so they must be the same.
    is_split_by_pattern = ends_in_byte_level(spec.pre_tokenizers)
    if theirs is None or (is_split_by_pattern and theirs.pre_tokenizers != spec.pre_tokenizers):
        return None
    return None if classes.disagreement(files, spec) else f"{name}Tokenizer"
