"""A base for frozen dataclasses that is quick to import.

`@dataclass(frozen=True)` compiles six methods for each class, which for the forty steps of a
`Spec` takes longer than reading a small tokenizer. Here they are written once.
"""

from dataclasses import MISSING, FrozenInstanceError, dataclass, field
from typing import Any, ClassVar, dataclass_transform


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Value:
    __dataclass_fields__: ClassVar[dict[str, Any]]
    __match_args__: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls, *, kw_only: bool = False) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` works one out, slowly
        dataclass(init=False, eq=False, repr=False, kw_only=kw_only)(cls)

    def __init__(self, *values: object, **named: object) -> None:
        fields, own = self.__dataclass_fields__, vars(self)
        given = dict(zip(self.__match_args__, values, strict=False), **named)
        if len(given) != len(values) + len(named) or not given.keys() <= fields.keys():
            raise TypeError(f"{type(self).__name__} takes each of these once: {', '.join(fields)}")
        for name, declared in fields.items():
            own[name] = given.get(name, declared.default)
            if own[name] is MISSING:
                if declared.default_factory is MISSING:
                    raise TypeError(f"{type(self).__name__} needs {name}")
                own[name] = declared.default_factory()

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __delattr__(self, name: str) -> None:
        raise FrozenInstanceError(f"cannot delete field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"
