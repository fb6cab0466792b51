"""Words and characters in rows that list each token once, although a token may span several."""

from collections.abc import Iterator

from tokcli.engine.metrics.aligned import AlignedText, Token, TokenGroup


def joined_words(aligned: AlignedText) -> Iterator[TokenGroup]:
    """The words, joined where they share a token, as 你 and 好 do if "你好" is one token."""
    held: TokenGroup | None = None
    for word in aligned.complete_words():
        if held and held.tokens and word.tokens and word.tokens[0].number <= held.tokens[-1].number:
            text = aligned.source(held.start, word.start + len(word.text))
            held = TokenGroup(text, held.start, held.tokens + _after(held.tokens[-1].number, word))
        else:
            if held:
                yield held
            held = word
    if held:
        yield held


def characters_with_new_tokens(
    aligned: AlignedText,
) -> Iterator[tuple[TokenGroup, tuple[Token, ...]]]:
    """Each character, and those of its tokens that no earlier character has."""
    last = -1
    for character in aligned.characters():
        yield character, _after(last, character)
        if character.tokens:
            last = character.tokens[-1].number


def _after(number: int, group: TokenGroup) -> tuple[Token, ...]:
    return tuple(token for token in group.tokens if token.number > number)
