"""The built-in templates, and which template a tokenizer gets."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.formats.model_folder.source import NO_SOURCE, Source
from tokcli.engine.observer import Observer
from tokcli.engine.spec import Spec
from tokcli.engine.tokenizer import Tokenizer, load
from tokcli.engine.util.filenames import CONFIG, TEMPLATE
from tokcli.engine.util.files import PACKAGE_FOLDER, is_folder, write_atomic
from tokcli.tools.chat.built_in_inputs import mistral_version
from tokcli.tools.chat.caches import chat_metadata
from tokcli.tools.chat.sandbox import MAX_TEMPLATE_LENGTH

_FOLDER = Path(PACKAGE_FOLDER, "data", "chat_templates")


@dataclass(frozen=True)
class BuiltIn:
    name: str
    special_tokens: tuple[str, ...]  # as `train` takes them in `special`

    @property
    def source(self) -> str:
        return (_FOLDER / f"{self.name}.jinja").read_text(encoding="utf-8")

    @property
    def texts(self) -> list[str]:
        return [token.rpartition("=")[2] for token in self.special_tokens]

    def after(self, special: Sequence[str]) -> list[str]:
        """The user's special tokens, then this template's, without the roles already taken."""
        taken = {token.partition("=")[0].lower() for token in special}
        pairs = zip(self.special_tokens, self.texts, strict=True)
        return [
            *special,
            *(text if full.partition("=")[0] in taken else full for full, text in pairs),
        ]


_MISTRAL_TOOLS = ("[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_CALLS]", "[TOOL_RESULTS]")
_LLAMA3_HEADER = ("<|start_header_id|>", "<|end_header_id|>")
_HARMONY_HEADER = ("<|start|>", "<|channel|>", "<|constrain|>", "<|message|>")
BUILT_IN = {
    template.name: template
    for template in (
        BuiltIn("chatml", ("eos=<|im_end|>", "<|im_start|>")),
        BuiltIn("llama2", ("bos=<s>", "eos=</s>")),
        BuiltIn("llama3", ("bos=<|begin_of_text|>", "eos=<|eot_id|>", *_LLAMA3_HEADER)),
        BuiltIn(
            "mistral",
            ("bos=<s>", "eos=</s>", *_MISTRAL_TOOLS, "[/TOOL_RESULTS]", "[/INST]", "[INST]"),
        ),
        BuiltIn("gemma", ("bos=<bos>", "eos=<end_of_turn>", "<start_of_turn>")),
        BuiltIn("harmony", ("eos=<|return|>", *_HARMONY_HEADER, "<|end|>", "<|call|>")),
    )
}
NAMES = ", ".join(BUILT_IN)


@dataclass(frozen=True)
class TemplateChoice:
    name: str  # for people
    sources: Mapping[str, str]  # "default", and perhaps "tool_use"
    built_in: BuiltIn | None = None


def template_beside(path: str) -> str:
    """The file that holds the template of a one-file tokenizer, whose format has no such field."""
    return f"{os.path.splitext(path)[0]}.{TEMPLATE}"


def save_with_template(
    spec: Spec, template: BuiltIn | None, path: str, observer: Observer, source: Source = NO_SOURCE
) -> None:
    # Slow to import, and only saving needs it.
    from tokcli.engine.conversion.saving import save_json

    if template and is_folder(path):
        spec = replace(spec, chat_templates={**spec.chat_templates, "default": template.source})
    save_json(spec, path, observer, source)
    save_template_beside(template, path, observer)


def save_template_beside(template: BuiltIn | None, path: str, observer: Observer) -> None:
    if template and os.path.isfile(path):
        write_atomic(template_beside(path), template.source.encode())
        observer.notice(f"The chat template is in {template_beside(path)}. Keep the two together.")
    elif os.path.isfile(path) and os.path.isfile(template_beside(path)):
        observer.warning(f"{template_beside(path)} is from before, and chat will go on using it.")


def with_its_folder(tokenizer: Tokenizer) -> Tokenizer:
    """For a tokenizer.json in a model's folder, loads the folder, for its template and roles."""
    folder, file = os.path.split(tokenizer.name)
    beside = (os.path.join(folder, name) for name in (CONFIG, TEMPLATE))
    if file != "tokenizer.json" or not any(map(os.path.exists, beside)):
        return tokenizer
    whole = load(folder or os.curdir)
    return whole if whole.fingerprint == tokenizer.fingerprint else tokenizer


def choose_template(tokenizer: Tokenizer, asked: str | None, observer: Observer) -> TemplateChoice:
    metadata = chat_metadata(tokenizer)
    own = metadata.templates
    if asked is not None:
        if asked in own:
            return TemplateChoice(asked, {"default": own[asked]})
        if asked in BUILT_IN and not os.path.isfile(asked):
            return _choice(BUILT_IN[asked])
        if not os.path.exists(asked):
            names = ", ".join([*own, NAMES])
            raise OptionError("{} is no file, and none of {}.", Option("template", asked), names)
        return _from_file(asked)
    if os.path.isfile(tokenizer.name) and os.path.isfile(path := template_beside(tokenizer.name)):
        return _from_file(path)
    if "default" in own:
        return TemplateChoice("its own", own)
    if own:
        raise OptionError(
            "{} has no default template. Add {}.", tokenizer.name, Option("template", min(own))
        )
    added = {token.text for token in metadata.added}
    # Many models have Llama 2's <s> and </s>, so those tell nothing.
    fitting = [one for one in BUILT_IN.values() if one.name != "llama2" and added >= {*one.texts}]
    if len(fitting) != 1 and tokenizer.name != "builtin":
        raise OptionError(
            "{} has no chat template. Give {}, or one of {}.",
            tokenizer.name,
            Option("template", metavar="FILE"),
            NAMES,
        )
    chosen = fitting[0] if fitting else BUILT_IN["chatml"]
    notice = f"{tokenizer.name} has no chat template, so the built-in {chosen.name} is used."
    if chosen.name == "mistral":
        notice += f" Its version is {mistral_version(tokenizer)}, unless that variable is set."
    observer.notice(notice)
    return _choice(chosen)


def _choice(template: BuiltIn) -> TemplateChoice:
    return TemplateChoice(template.name, {"default": template.source}, template)


def _from_file(path: str) -> TemplateChoice:
    return TemplateChoice(path, {"default": read_template(path, "tokenizer")})


def read_template(path: str, folder_keyword: str | None) -> str:
    """`folder_keyword` is the option, if any, that takes a model's folder with its template."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            source = file.read(MAX_TEMPLATE_LENGTH + 1)
    except OSError as error:
        raise TokcliError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise TokcliError(f"The template {path} is not UTF-8. Save it as that.") from None
    if re.match(r'\s*(\[\s*)?\{\s*"[\w-]+"\s*:', source):
        if folder_keyword is None:
            raise TokcliError(f"{path} is JSON, not a Jinja template. Save its template as a file.")
        raise OptionError(
            "{} is JSON, not a Jinja template. For a model's own, give its folder with {}.",
            path,
            Option(folder_keyword),
        )
    if "messages" not in source:
        raise TokcliError(f"{path} is not a chat template: it never reads `messages`.")
    return source
