"""Saves a new tokenizer in the format that its name asks for."""

from __future__ import annotations

import os
from dataclasses import replace
from itertools import count
from pathlib import Path

from tokcli.engine.conversion.targets import TITLES, target_of
from tokcli.engine.errors import Call, Message, Option, TokcliError
from tokcli.engine.formats.model_folder.source import Source
from tokcli.engine.formats.tokenizer_json.writer import dump_tokenizer_json
from tokcli.engine.observer import Observer
from tokcli.engine.spec import Spec
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.templates import (
    BuiltIn,
    save_template_beside,
    save_with_template,
    template_beside,
)
from tokcli.tools.train.outputs import Destination, exists_error


def save(
    spec: Spec, template: BuiltIn | None, to: Destination, source: Source, observer: Observer
) -> Spec:
    """Returns the tokenizer as it will be loaded."""
    if to.must_match:
        _check_unchanged(to.path, dump_tokenizer_json(spec))
        if template:
            _check_unchanged(template_beside(to.path), template.source.encode())
    if target_of(to.path) != "hf":
        return _save_converted(spec, template, to.path, observer)
    save_with_template(spec, template, to.path, observer, source)
    return spec


def _check_unchanged(path: str, data: bytes) -> None:
    if os.path.exists(path) and Path(path).read_bytes() != data:
        raise exists_error(path, ", and differs from what this run learned")


def _save_converted(spec: Spec, template: BuiltIn | None, path: str, observer: Observer) -> Spec:
    from tokcli.engine.conversion.convert import convert  # slow to import

    if target_of(path) != "gguf":  # the one file that holds its template
        spec = replace(spec, chat_templates={})
    elif template:
        spec = replace(spec, chat_templates={**spec.chat_templates, "default": template.source})
    conversion = convert(Tokenizer.from_spec(spec), path)
    if not conversion.exact:
        # No check before the training could find this, so its result is saved under a free name.
        names = (f"{os.path.splitext(path)[0]}-{number}.json" for number in count(1))
        kept = next(name for name in names if not os.path.lexists(name))
        save_with_template(spec, template, kept, observer)
        raise TokcliError(
            Message(
                "As {}, this tokenizer would give other IDs. {}\n"
                "It is saved as {} instead; {} converts that anyway.",
                TITLES[conversion.target],
                conversion.reasons[0],
                kept,
                Call("convert", Option("lossy", True)),
            )
        )
    conversion.write(observer)
    save_template_beside(None if spec.chat_templates else template, path, observer)
    for note in (*conversion.exceptions, *conversion.notes):
        observer.notice(note)
    return conversion.converted.spec
