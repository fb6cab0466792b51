"""Each step of a pipeline in a few words."""

from __future__ import annotations

from tokcli.engine import spec as s
from tokcli.engine.spec import word_end
from tokcli.engine.spec.patterns import pattern_name

_PLAIN = {
    s.Lowercase: "lowercase",
    s.StripAccents: "strip accents",
    s.Nmt: "drop control characters",
    s.Precompiled: "SentencePiece character map",
    s.ByteLevelNormalizer: "spell bytes",
    s.BertSplit: "at whitespace and punctuation",
    s.Whitespace: "words and runs of symbols",
    s.WhitespaceSplit: "at whitespace",
    s.UnicodeScripts: "between scripts",
    s.ByteLevelDecoder: "join the bytes",
    s.ByteFallback: "read byte tokens",
    s.Fuse: "join",
    s.CtcDecoder: "CTC",
    s.SentencePieceDecoder: f"{s.SPACE_MARK} to space",
}


def _listed(*parts: tuple[object, str]) -> str:
    return ", ".join(text for applies, text in parts if applies)


def _pattern(pattern: s.Pattern) -> str:
    if pattern.dialect == "literal":
        return repr(pattern.text)
    name = pattern_name(pattern)
    return f"{name} pattern" if name else f"/{pattern.text}/"


def step_names(steps: tuple[s.Normalizer | s.PreTokenizer, ...]) -> str:
    return ", ".join(
        step.form.upper() if isinstance(step, s.UnicodeForm) else type(step).__name__
        for step in steps
    )


def describe_model(model: s.Model) -> str:
    match model:
        case s.MergeBpe(end_of_word=marker):
            if marker == word_end.SUFFIX:
                marker = f"the symbol {word_end.MARKER}"
            return _listed(
                (True, f"BPE with {len(model.merges):,} merges"),
                (model.ignore_merges, "whole tokens first"),
                (model.byte_fallback, "byte fallback"),
                (model.continuing_prefix, f"continued by {model.continuing_prefix}"),
                (marker, f"words end in {marker}"),
            )
        case s.RankBpe():
            return "BPE by rank"
        case s.ScoreBpe() | s.PieceUnigram():
            name = "BPE by score" if isinstance(model, s.ScoreBpe) else "Unigram"
            return _listed((True, name), (s.Kind.BYTE in model.kinds, "byte fallback"))
        case s.Unigram():
            return _listed((True, "Unigram"), (model.byte_fallback, "byte fallback"))
        case s.WordPiece():
            return f"WordPiece, for words of up to {model.max_word_chars:,} characters"
    return "Whole words"


def describe_step(step: s.Normalizer | s.PreTokenizer | s.Decoder) -> str:
    match step:
        case s.UnicodeForm(form):
            return form.upper()
        case s.Strip(left, right):
            return _listed((left, "trim the start"), (right, "trim the end")) or "trim nothing"
        case s.BertNormalizer():
            return "BERT: " + _listed(
                (step.clean_text, "clean"),
                (step.pad_chinese, "space out Chinese"),
                (step.strip_accents, "strip accents"),
                (step.lowercase, "lowercase"),
            )
        case s.SentencePieceNormalizer():
            return "SentencePiece: " + _listed(
                (step.charmap, "character map"),
                (step.remove_extra_whitespaces, "collapse spaces"),
                (
                    step.add_dummy_prefix,
                    f"add a {'last' if step.whitespace_as_suffix else 'first'} space",
                ),
                (step.escape_whitespaces, f"space to {s.SPACE_MARK}"),
            )
        case word_end.NORMALIZER:
            return f"end each word in {word_end.NORMALIZER.content}, read as {word_end.MARKER}"
        case s.Replace(pattern, content):
            return f"replace {_pattern(pattern)} with {content!r}"
        case s.Prepend(text):
            return f"prepend {text!r}"
        case s.Split(pattern, behavior, invert):
            usual = behavior == ("removed" if invert else "isolated")
            manner = behavior.replace("_", " ") + (", inverted" if invert else "")
            return _pattern(pattern) + ("" if usual else f" ({manner})")
        case s.ByteLevel(prefix, use_regex):
            return _listed(
                (prefix, "add a first space"), (use_regex, "gpt2 pattern"), (True, "as bytes")
            )
        case s.Metaspace(mark, prepend, split):
            return _listed(
                (True, f"{'whitespace' if step.any_whitespace else 'space'} to {mark}"),
                (prepend != "never", "add a first one"),
                (split, "cut before each"),
            )
        case s.Punctuation(behavior):
            return f"punctuation ({behavior.replace('_', ' ')})"
        case s.Digits(individual):
            return "single digits" if individual else "runs of digits"
        case s.Delimiter(character):
            return f"at {character!r}"
        case s.FixedLength(length):
            return f"every {length:,} characters"
        case s.MetaspaceDecoder(mark):
            return f"{mark} to space"
        case s.WordPieceDecoder(prefix):
            return f"join with spaces, except before {prefix}"
        case s.EndOfWordDecoder(suffix):
            return f"{suffix} to space"
        case s.StripDecoder(character):
            return f"trim {character!r}"
    return _PLAIN[type(step)]
