"""Under a random template, a layout gives exactly what rendering does, or steps aside."""

import os
import random

from tests.tools.chat.conversations import formatter_for, say
from tests.tools.chat.test_layouts import filled_of
from tokcli.tools.chat.input.conversation import Conversation

LITERALS = ["''", "' '", "'\\n'", "'\\n\\n'", "'a'", "'ab'", "' a'", "'b\\n'", "'</think>'"]
# In these, T is a text, C a condition, and L a literal.
TEXTS = [
    *("(T + T)", "(T ~ L)", "(L + T)", "(T | trim)", "T.strip()", "T.lstrip()", "T.rstrip()"),
    *("T.strip(L)", "T.lstrip(L)", "T.rstrip(L)", "(T | trim(L))", "T.replace(L, L)"),
    *("(T | replace(L, L))", "T.split(L)[0]", "T.split(L)[-1]", "T.rsplit(L, 1)[0]", "(T or L)"),
    *("T.partition(L)[2]", "T.removeprefix(L)", "T.removesuffix(L)", "(T if C else T)", "(T * 2)"),
    *("([T, T] | join(L))", "L.join(T.split(L))", "(T | string)", "(T | default(L, true))"),
]
CONDITIONS = [
    *("T", "(L in T)", "(T == L)", "(T != L)", "T.startswith(L)", "T.endswith(L)", "T.isspace()"),
    *("(T | length > 0)", "(T in [L, L])", "(T.split(L) | length > 1)", "(T.count(L) > 0)"),
]
BITS = ["a", "b", "x", "x", " ", "\n", "\n\n", "</think>", "<think>"]


def expression(draw, form, depth):
    def expanded(letter):
        if letter == "L":
            return draw.choice(LITERALS)
        if letter == "T" and (depth <= 0 or draw.random() < 0.2):
            return draw.choice(["m.content", "m.content", "messages[0].content"])
        forms = {"T": TEXTS, "C": CONDITIONS}.get(letter)
        return expression(draw, draw.choice(forms), depth - 1) if forms else letter

    return "".join(map(expanded, form))


def test_random_templates():
    cases, served = 25 * int(os.environ.get("TOKCLI_TEST_FUZZ", "1")), 0
    for draw in map(random.Random, range(cases)):
        body = expression(draw, "{{ T }}{% if C %}!{% endif %}", draw.randint(1, 2))
        formatter = formatter_for("{% for m in messages %}[" + body + "]{% endfor %}")
        texts = ["x", "y", *("".join(draw.choices(BITS, k=draw.randint(1, 4))) for _ in range(12))]
        chats = [Conversation(say("user", text, "assistant", draw.choice(texts))) for text in texts]
        try:
            served += bool(filled_of(formatter, chats))
        except AssertionError as error:
            raise AssertionError(body) from error
    assert served > cases // 10
