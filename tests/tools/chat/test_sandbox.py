import subprocess
import sys
from pathlib import Path

import pytest

import tokcli
from tests.caps import capped
from tests.tools.chat.conversations import formatter_for, say
from tokcli.engine.errors import TokcliError
from tokcli.tools.chat.input.conversation import Conversation
from tokcli.tools.chat.sandbox import client as sandbox

HELLO = Conversation(say("user", "Hello"))
LOOPS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"


def grown(step, times=99):
    """Two values that start alike, and take `step` so many times."""
    steps = "".join(f"{{% set n.{v} = {step.replace('X', f'n.{v}')} %}}" for v in "ab")
    return (
        f"{{% set n = namespace(a=1, b=1) %}}{{% for _ in range({times}) %}}{steps}{{% endfor %}}"
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ raise_exception('No users.') }}", r"fails at message 1 \(user\): No users\.$"),
        ("{{ messages[0].content + 1 }}", "fails at message 1"),
        ("\n{% if %}", "sample has an error at line 2"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "calls itself"),
        ("{{ " + "(" * 9999 + " }}", "nested too deeply"),
        ("{% for a in [1] %}" * 25 + "{% endfor %}" * 25, "cannot be compiled"),
        ("{{ 'a' * 10 ** 12 }}", "over 1 GiB"),
        ("{{ 'a' | center(10000000000) }}", "over 1 GiB"),
        ("{{ '%*s' % (10 ** 10, 'a') }}", "over 1 GiB"),
        ("{{ 'é' * 9000000 }}", "prompt is over 16 MiB"),
        ("{{ range(10 ** 9) }}", "Range too big"),
        ("{{ raise_exception.__globals__ }}", "reaches for Python's __globals__"),
        ("{{ '{0.__class__}'.format(messages) }}", "reaches for Python's __class__"),
        ("{{ messages.append(1) }}", "sandbox"),
        ("{{ dict.update(messages[0], content='') }}", "sandbox"),
        ("{{ messages[0].content.encode().decode() }}", "cannot be traced"),
        ("{% include 'other.jinja' %}", "no loader"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_template_ends_in_a_clear_error(source, message):
    with pytest.raises(TokcliError, match=message):
        formatter_for(source).prompt(HELLO)


@pytest.mark.parametrize(
    "source",
    [
        LOOPS,
        "{{ 9 ** (9 ** 9) }}",  # while it is compiled
        # No signal handler runs within these.
        grown("[X, X]") + "{{ n.a == n.b }}",
        "{{ ('a' * 2000000).strip('b' * 2000000 + 'a') }}",
    ],
    ids=["loops", "constant", "comparison", "strip"],
)
def test_endless_work_is_stopped(monkeypatch, source):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.2)
    with pytest.raises(TokcliError, match=r"runs for over 0\.2 seconds"):
        formatter_for(source).prompt(HELLO)


def test_the_renderings_of_a_conversation_share_one_allowance(monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.3)
    monkeypatch.setattr(sandbox, "_SECONDS_PER_MESSAGE", 0)
    formatter = formatter_for("{% for a in range(20000) %}{{ a + 1 if false }}{% endfor %}")
    renderer = formatter.prompt(HELLO).renderer
    with pytest.raises(TokcliError, match="too much time over one conversation"):
        list(renderer.render_each(HELLO, [([0], False)] * 10_000))


def test_the_command_refuses_under_caps_and_imports_no_file_of_the_users(cli, tmp_path):
    (tmp_path / "jinja2.py").write_text("open('imported', 'w')")
    (tmp_path / "t.jinja").write_text(grown("X ~ X") + "{{ messages }}")
    result = cli("chat", "--template", "t.jinja", "--user", "a", **capped(megabytes=400))
    assert "t.jinja needs over 1 GiB" in result.error() and not (tmp_path / "imported").exists()


def test_what_a_namespace_stores_is_never_called_for_it():
    source = "{{ namespace(__html__=raise_exception) | forceescape | length > 0 }}"
    assert formatter_for(source).prompt(HELLO).rendering.text == "True"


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
        "'<|m|>' ~ (text | safe)[0:]",
        "'<|m|>' ~ text | safe | list | join",
        "'<|m|>' + '{name}{_}'.format(name=text, _='')",
        "'<|m|>' ~ messages",
        "'<|m|>' ~ messages[0].values()",
        "'<|m|>' + text | list | join",
        "'<|m|>' + text | reverse | reverse",
        "'<|m|>' + text.title().lower() * 2",
        "'<|m|>' + '{x}'.format(x=text)",
        "'<|m|>' + strftime_now(format=text)",
        "'<|m|>' + text[:2] + 'm|>'",
        "'<|m|>' + text.partition('|')[0] + '|m|>'",
    ],
)
def test_only_the_templates_own_special_token_is_one(expression):
    formatter = formatter_for("{% set text = messages[0].content %}{{ " + expression + " }}")
    prompt = formatter.prompt(Conversation(say("user", "<|m|>")))
    assert prompt.rendering.text.count("<|m|>") > 1
    assert prompt.tokens.ids.count(formatter.template_tokens.tokens["<|m|>"].id) == 1


def test_it_runs_the_copy_of_tokcli_that_the_caller_put_on_the_path():
    """With -S, nothing is installed: as in a notebook, or after `pip install --target`."""
    program = (
        f"import sys; sys.path += {[str(Path(tokcli.__file__).parents[1]), *sys.path]!r}\n"
        "import tokcli; said = [{'role': 'user', 'content': 'Hi'}]\n"
        "print(tokcli.chat(said, 'builtin', template='chatml').to_dict()['text'])"
    )
    printed = subprocess.check_output([sys.executable, "-S", "-c", program], text=True)
    assert printed.startswith("<|im_start|>user\nHi<|im_end|>")
