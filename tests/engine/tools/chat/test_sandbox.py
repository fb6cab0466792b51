import pytest

from tests.engine.tools.chat.conversations import prompter_for, say
from tokcli.engine.errors import TokcliError
from tokcli.engine.tools.chat import sandbox
from tokcli.engine.tools.chat.conversation import Conversation

HELLO = Conversation(say("user", "Hello"))
LOOPS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
DOUBLES = (
    "{% set n = namespace(s='ab') %}{% for a in range(99) %}{% set n.s = n.s OP n.s %}{% endfor %}"
)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ raise_exception('No users.') }}", r"fails at message 1 \(user\): No users\."),
        ("{{ messages[0].content + 1 }}", "fails at message 1"),
        ("\n{% if %}", "sample, line 2"),
        (LOOPS, "ran for over"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "calls itself"),
        (DOUBLES.replace("OP", "+"), "longer than"),
        (DOUBLES.replace("OP", "~"), "longer than"),
        ("{{ 'a' * 10 ** 12 }}", "longer than"),
        ("{{ 9 ** (9 ** 9) }}", "longer than"),
        ("{{ 'a' | center(10000000000) }}", "longer than"),
        ("{{ '{:>9999999999}'.format(1) }}", "longer than"),
        ("{{ range(10 ** 9) }}", "Range too big"),
        ("{{ ''.__class__ }}", "reaches for Python's __class__"),
        ("{{ raise_exception.__globals__ }}", "reaches for Python's __globals__"),
        ("{{ '{0.__class__}'.format(messages) }}", "reaches for Python's __class__"),
        ("{{ messages.append(1) }}", "sandbox"),
        ("{{ messages[0].content.encode().decode() }}", "cannot be traced"),
        ("{% include 'other.jinja' %}", "no loader"),
    ],
)
def test_a_bad_template_ends_in_a_clear_error(monkeypatch, source, message):
    if source == LOOPS:
        monkeypatch.setattr(sandbox, "MOST_SECONDS", 0.2)
    with pytest.raises(TokcliError, match=message):
        prompter_for(source).prompt(HELLO)


@pytest.mark.parametrize(
    "expression",
    [
        "'<|m|>' + text",
        "'<|m|>' ~ text",
        "('<|m|>' + text) | trim",
        "('<|m|> ' + text).split() | join",
        "(' <|m|>' + text).lstrip()[:99]",
        "['<|m|>', text] | join",
        "'<|m|>'.join(['', text])",
        "[text, text] | map('lower') | join('<|m|>')",
        "'<|m|>{}'.format(text)",
        "'<|m|>%s' % text",
        "'<|m|>%s%d' | format(text, 1)",
        "'<|m|>X'.replace('X', text)",
        "'<|m|>X' | replace('X', text)",
        "'<|m|>' + text | tojson",
        "'<|m|>' ~ text | safe",
        "'<|m|>' ~ messages",
        "'<|m|>' ~ messages[0].values()",
        "'<|m|>' + text | list | join",
        "'<|m|>' + text | reverse | reverse",
        "'<|m|>' + text.title().lower() * 2",
        "'<|m|>' + '{x}'.format(x=text)",
        "'<|m|>' + strftime_now(text)",
        "'<|m|>' + text[:2] + 'm|>'",
        "'<|m|>' + text.partition('|')[0] + '|m|>'",
    ],
)
def test_only_the_templates_own_marker_is_one(expression):
    prompter = prompter_for("{% set text = messages[0].content %}{{ " + expression + " }}")
    prompt = prompter.prompt(Conversation(say("user", "<|m|>")))
    assert prompt.rendering.text.count("<|m|>") > 1
    assert prompt.tokens.ids.count(prompter.markers.tokens["<|m|>"].id) == 1
