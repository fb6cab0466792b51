"""Gives this package the name `tiktoken`, for the rest of the process."""

from __future__ import annotations

import sys

from tokcli.compat.tiktoken import openai_public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.metadata import Distribution, DistributionFinder
    from types import ModuleType

VERSION = "0.14.0"  # of the tiktoken whose interface this is
_SUBMODULES = ("core", "load", "model", "registry")


def install() -> None:
    """Make every later `import tiktoken`, in any library, give this package.

    Call it before importing the libraries that use tiktoken. Code that has imported the stock
    library already keeps it, and a `RuntimeWarning` says so. A second call does nothing.

    >>> from tokcli.compat.tiktoken import install
    >>> install()
    >>> import tiktoken
    >>> tiktoken.__name__
    'tokcli.compat.tiktoken'
    """
    package = sys.modules[__name__.rpartition(".")[0]]
    if sys.modules.get("tiktoken") not in (None, package):
        import warnings

        warnings.warn(
            "tiktoken is imported already, and the code that imported it goes on using it. "
            "Call install() before importing that code.",
            RuntimeWarning,
            stacklevel=2,
        )
    sys.modules["tiktoken"] = package
    for name in _SUBMODULES:
        sys.modules[f"tiktoken.{name}"] = getattr(package, name)
    vars(_plugin_package())["openai_public"] = openai_public
    sys.modules[openai_public.PLUGIN_NAME] = openai_public
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def _plugin_package() -> ModuleType:
    """The namespace package `tiktoken_ext`. With no plugin and no tiktoken, it has to be made."""
    try:
        return __import__("tiktoken_ext")
    except ModuleNotFoundError:
        import importlib.machinery

        empty = type(sys)("tiktoken_ext")  # `importlib.util` takes longer than a warm load
        empty.__spec__ = importlib.machinery.ModuleSpec(empty.__name__, None, is_package=True)
        empty.__path__ = []
        return sys.modules.setdefault("tiktoken_ext", empty)


class _VersionFinder:
    """Answers `importlib.metadata.version("tiktoken")`, by which libraries check for it."""

    def find_spec(self, *_: object) -> None:
        """It finds no module, but everything on `sys.meta_path` is asked."""

    def find_distributions(
        self, context: DistributionFinder.Context | None = None
    ) -> list[Distribution]:
        if context is None or (context.name or "").lower() != "tiktoken":
            return []
        from tokcli.compat.tiktoken._distribution import StandIn

        return [StandIn(VERSION)]


_FINDER = _VersionFinder()
