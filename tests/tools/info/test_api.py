import dataclasses
import pickle

import numpy as np
import pytest

import tokcli
from tests import real

pytestmark = pytest.mark.usefixtures("openai_names")


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({}, ""),
        ({"dim": 8, "dtype": "int4"}, "--dim 8 --dtype int4"),
        ({"list": "vocab"}, "--list vocab"),
        ({"list": "merges"}, "--list merges"),
        ({"list": "special"}, "--list special"),
        ({"search": "fox"}, "--search fox"),
        ({"search": "no such token"}, "--search=nosuchtoken"),
        ({"id": 0}, "--id 0"),
        ({"id": np.array([7, 3])}, "--id 7 --id 3"),
    ],
)
def test_to_dict_is_the_json_of_the_command(cli, capfd, keywords, flags):
    found = tokcli.info("builtin", **keywords).to_dict()
    assert capfd.readouterr() == ("", "")
    assert found == cli("info", "builtin", "--json", *flags.split()).json


def test_names_need_no_tokenizer(cli):
    result = tokcli.info(list="names")
    assert result.to_dict() == cli("info", "--list", "names", "--json").json
    assert result.tokenizer is None and result.names[0].name == "builtin"


def test_diagnostics_keep_their_key(cli):
    folder = real.model_folder("bert")
    result = tokcli.info(folder)
    assert result.to_dict() == cli("info", folder, "--json").json
    kinds = [diagnostic.kind for diagnostic in result.description.diagnostics]
    assert kinds and kinds == [found["kind"] for found in result.to_dict()["faults"]]


def test_the_result_is_frozen():
    tokenizer = tokcli.load("builtin")
    described, listed = tokcli.info(tokenizer), tokcli.info(tokenizer, id=[5])
    with pytest.raises(dataclasses.FrozenInstanceError):
        described.description = None
    with pytest.raises(TypeError):
        described.description.roles["eos"] = 0
    listed.to_dict()["tokens"][0]["id"] = 6
    assert listed.tokens[0].id == 5


def test_no_ids_give_no_tokens():
    assert tokcli.info("builtin", id=[]).tokens == ()


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"tokenizer": None}, "There is no tokenizer"),
        ({"list": "all"}, "list is one of vocab, merges, special, names"),
        ({"search": "a", "id": 0}, "search and id ask for different things"),
        ({"dim": 0}, "dim must be from 1"),
        ({"dtype": "int8"}, "dtype goes with dim"),
        ({"id": -1}, "-1 is not an ID of builtin"),
    ],
)
def test_errors_name_keywords(keywords, said):
    with pytest.raises(tokcli.TokcliError, match=said) as raised:
        tokcli.info(**{"tokenizer": "builtin", **keywords})
    assert "--" not in str(raised.value)


def test_a_keyword_that_the_command_lacks():
    with pytest.raises(TypeError, match="lines"):
        tokcli.info("builtin", lines=True)


def test_the_result_can_leave_its_process():
    result = tokcli.info("builtin")
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert isinstance(hash(result), int)
