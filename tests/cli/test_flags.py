from tokcli.cli.flags import REQUIRED, Annotated, Literal, command, panel
from tokcli.cli.options import Inputs, SeveralTokenizers, Specials
from tokcli.cli.output import Output

flag = panel("Example")


def test_groups_expand_into_flags_and_arrive_as_values():
    received = {}

    @command(formats=("table", "json"), without={"add_special"})
    def example(
        inputs: Inputs,
        tokenizers: SeveralTokenizers,
        specials: Specials,
        output: Output,
        path: Annotated[str, flag("-o", "Its own.")] = "own.json",
    ) -> None:
        received.update(locals())

    assert "add_special" not in example.parameters
    given = {"paths": ["a.txt"], "refs": ["x", "y"], "lines": True, "offline": True}
    example.run(given | {"allow_special": True})
    assert (received["inputs"].paths, received["inputs"].lines) == (["a.txt"], True)
    assert received["tokenizers"].refs == ["x", "y"]
    assert received["tokenizers"].shared.offline is True
    assert (received["specials"].allow_special, received["specials"].add_special) == (True, False)
    assert received["output"].format == "table"
    assert received["output"].path == received["path"] == "own.json"


def test_an_annotation_gives_the_type_the_choices_and_the_default():
    @command()
    def example(
        size: Annotated[int, flag("--size", "Required.")],
        views: Annotated[list[Literal["a", "b"]] | None, flag("--view", "Repeats.")] = None,
        *,
        share: Annotated[float, flag("--share", "Has a default.")] = 0.5,
    ) -> None:
        pass

    found = [(p.type, p.choices, p.repeats, p.default) for p in example.parameters.values()]
    assert found == [
        (int, [], False, REQUIRED),
        (str, ["a", "b"], True, None),
        (float, [], False, 0.5),
    ]
