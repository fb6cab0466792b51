"""Runs a chain of decoders that no table can express, on IDs that come a few at a time.

Each decoder is a stage, which takes strings and gives those that are certain. The strings are
tokens until a stage joins them. From there on they are fragments of one long token.
"""

from __future__ import annotations

import codecs
from collections.abc import Callable, Sequence
from functools import partial

from tokcli.engine import spec as steps
from tokcli.engine.compiler import decoders
from tokcli.engine.spec import Decoder, Spec

# The flag says that these are the document's last strings.
Stage = Callable[[list[str], bool], list[str]]
_Join = steps.Fuse | steps.SentencePieceDecoder | steps.ByteLevelDecoder


class ChainStream:
    """Decodes one document. If not `lossy`, bytes that are not UTF-8 become surrogate escapes."""

    def __init__(self, chain: Sequence[Decoder], pieces: Sequence[str | None], lossy: bool) -> None:
        self._pieces = pieces
        self._stages: list[Stage] = []
        is_joined = False
        for index, step in enumerate(chain):
            stage = _fragment_stage(step) if is_joined else _token_stage(step, lossy)
            if stage is None:
                self._stages.append(_whole(chain[index:], lossy))
                break
            self._stages.append(stage)
            is_joined = is_joined or isinstance(step, _Join)

    def feed(self, ids: list[int], is_last: bool) -> str:
        strings = [self._pieces[id] or "" for id in ids]
        for stage in self._stages:
            strings = stage(strings, is_last)
        return "".join(strings)


def chain_starter(spec: Spec) -> Callable[[bool], ChainStream]:
    chain = spec.decoders or [decoders.JOIN_WITH_SPACES]
    return partial(ChainStream, chain, decoders.decoder_inputs(spec))


def _token_stage(step: Decoder, lossy: bool) -> Stage:
    match step:
        case steps.Fuse() | steps.SentencePieceDecoder():
            return _fuse
        case steps.ByteLevelDecoder():
            errors = "replace" if lossy else "surrogateescape"
            decode = codecs.getincrementaldecoder("utf-8")(errors).decode
            return lambda tokens, is_last: [
                decode(b"".join(map(decoders.byte_level_bytes, tokens)), is_last)
            ]
        case steps.ByteFallback():
            return _byte_runs(lossy)
        case steps.CtcDecoder():
            return _ctc(step)
        case _:
            return _each_token(step)


def _fragment_stage(step: Decoder) -> Stage | None:
    """None if the step must see the whole text, as a regular expression must."""
    match step:
        case steps.Fuse() | steps.SentencePieceDecoder():
            return _fuse
        case steps.Replace(steps.Pattern(text, "literal"), content) if text:
            return _replace(text, content)
        case steps.MetaspaceDecoder(mark, prepend):
            return _replace(mark, " " if prepend == "never" else "")
        case steps.EndOfWordDecoder(suffix) if suffix:
            return _replace(suffix, "")
        case steps.StripDecoder():
            return _strip(step)
    return None


def _fuse(strings: list[str], is_last: bool) -> list[str]:
    return ["".join(strings)]


def _each_token(step: decoders.TokenStep) -> Stage:
    held: list[str] = []
    seen = 0

    def stage(tokens: list[str], is_last: bool) -> list[str]:
        nonlocal held, seen
        tokens, held = held + tokens, []
        if isinstance(step, steps.EndOfWordDecoder) and not is_last:  # the last token differs
            tokens, held = tokens[:-1], tokens[-1:]
        first, seen = seen, seen + len(tokens)
        return [
            decoders.apply_step(step, token, at == 0, is_last and at == seen - 1)
            for at, token in enumerate(tokens, first)
        ]

    return stage


def _byte_runs(lossy: bool) -> Stage:
    """A run of byte tokens becomes one token, or a U+FFFD for each if it is not all UTF-8."""
    run = bytearray()

    def end_run() -> list[str]:
        text = run.decode(errors="surrogateescape")
        is_broken = lossy and text != run.decode(errors="replace")
        tokens = ["\ufffd"] * len(run) if is_broken else [text]
        run.clear()
        return tokens

    def stage(tokens: list[str], is_last: bool) -> list[str]:
        done = []
        for token in tokens:
            if byte := decoders.BYTE_TOKEN.fullmatch(token):
                run.append(int(byte[1], 16))
            else:
                done += [*end_run(), token] if run else [token]
        return done + end_run() if is_last and run else done

    return stage


def _ctc(step: steps.CtcDecoder) -> Stage:
    previous = None

    def stage(tokens: list[str], is_last: bool) -> list[str]:
        nonlocal previous
        done = []
        for token in tokens:
            if token != previous:
                text = token.replace(step.pad, "")
                if step.cleanup:
                    text = decoders.clean_up(text).replace(step.word_delimiter, " ")
                done.append(text)
            previous = token
        return [text for text in done if text]

    return stage


def _replace(old: str, new: str) -> Stage:
    held = ""

    def stage(fragments: list[str], is_last: bool) -> list[str]:
        nonlocal held
        *parts, tail = (held + "".join(fragments)).split(old)
        starts = () if is_last else range(max(len(tail) - len(old) + 1, 0), len(tail))
        certain = next((at for at in starts if old.startswith(tail[at:])), len(tail))
        held = tail[certain:]
        return [new.join([*parts, tail[:certain]])]

    return stage


def _strip(step: steps.StripDecoder) -> Stage:
    held, start = "", step.start

    def stage(fragments: list[str], is_last: bool) -> list[str]:
        nonlocal held, start
        text = held + "".join(fragments)
        leading = min(start, len(text) - len(text.lstrip(step.character)))
        text = text[leading:]
        start = 0 if text else start - leading
        certain = max(len(text) - step.stop, len(text.rstrip(step.character)))
        held = text[certain:]
        return [text[:certain]]

    return stage


def _whole(chain: Sequence[Decoder], lossy: bool) -> Stage:
    """Holds all the text until the document ends, and then runs `chain` on it."""
    held: list[str] = []

    def stage(fragments: list[str], is_last: bool) -> list[str]:
        held.extend(fragments)
        if not is_last:
            return []
        tokens = ["".join(held)]
        for step in chain:
            tokens = _token_stage(step, lossy)(tokens, True)
        return tokens

    return stage
