import pickle

import pytest

from tokcli.engine.errors import Call, Message, Option, OptionError, TokcliError
from tokcli.render.common.flags import with_flags


@pytest.mark.parametrize(
    ("part", "in_python", "as_flags"),
    [
        (Option("score"), "score", "--score"),
        (Option("algo", "wordpiece"), 'algo="wordpiece"', "--algo wordpiece"),
        (Option("max_total", 0), "max_total=0", "--max-total 0"),
        (Option("skip_bad", True), "skip_bad=True", "--skip-bad"),
        (Option("eos", False), "eos=False", "--no-eos"),
        (Option("from_", metavar="NAME"), "from_=NAME", "--from NAME"),
        (Option("tokenizer", "gpt2"), 'tokenizer="gpt2"', "-t gpt2"),
        (
            Call("convert", Option("lossy", True)),
            "`tokcli.convert(…, lossy=True)`",
            "`tokcli convert --lossy`",
        ),
    ],
)
def test_an_option_has_two_spellings(part, in_python, as_flags):
    error = OptionError("Use {}.", part)
    assert (str(error), with_flags(error)) == (f"Use {in_python}.", f"Use {as_flags}.")


def test_options_survive_wrapping_and_pickling():
    inner = OptionError("add {}.\nOr {}.", Option("skip_bad", True), Option("raw", True))
    outer = pickle.loads(pickle.dumps(TokcliError(Message("{}: {}", "a{}.txt", inner))))
    assert with_flags(outer) == "a{}.txt: add --skip-bad.\nOr --raw."
    assert with_flags(Message.of(outer).first_line()) == "a{}.txt: add --skip-bad."
    assert with_flags(pickle.loads(pickle.dumps(inner))) == with_flags(inner)


def test_a_users_text_is_never_respelled():
    assert with_flags(Message("{} is missing.", "skip_bad=True")) == "skip_bad=True is missing."
