"""`functools.cached_property`, without the time that importing `functools` takes."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property:
        def __init__(self, make: object) -> None:
            self._make = make
            self.__doc__ = make.__doc__

        def __get__(self, instance: object, owner: object = None) -> object:
            if instance is None:
                return self
            return vars(instance).setdefault(self._make.__name__, self._make(instance))
