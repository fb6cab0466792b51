"""The order of the panels and flags on a command's help page."""

from tokcli.cli.flags import Command, Flag

COMMON = "Common flags"
# They follow the common flags and the command's own panels, in this order. In each of them, a
# command's own flags come before those of a group.
SHARED_PANELS = (
    *("Budget", "Cost", "Conversations", "Model weights", "Special tokens"),
    *("Tokenizer", "Input", "Output", "Many machines"),
)


def listed_flags(command: Command) -> dict[str, Flag]:
    """Each parameter's flag, with the words and the panel that it has on the page, in order."""
    reworded = {flag.names[0]: flag for flag in command.reworded}
    places: dict[str, tuple[int, ...]] = {}
    flags = {}
    for key, parameter in command.parameters.items():
        flag = parameter.flag
        words = reworded.get(parameter.name, flag)
        panel = words.panel
        if parameter.name in command.common:
            panel, places[key] = COMMON, (0, command.common.index(parameter.name))
        elif panel in SHARED_PANELS:
            places[key] = 2, SHARED_PANELS.index(panel), key not in command.own
        else:
            places[key] = 1, 0
        flags[key] = Flag(flag.names, words.help, flag.metavar, panel)
    return {key: flags[key] for key in sorted(flags, key=places.__getitem__)}
