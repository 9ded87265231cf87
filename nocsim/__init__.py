"""nocsim: a cycle-level network-on-chip simulator.

Describe a `Scenario`, `run` it, and read, plot or save its `Result`.
"""

# Python runs this file before the command can handle Ctrl-C, so it imports next to nothing.
import nocsim.ui as _ui  # noqa: F401 (it attaches the views)

TYPE_CHECKING = False

if TYPE_CHECKING:
    from nocsim import plot as plot
    from nocsim.base.version import __version__ as __version__
    from nocsim.ui.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The first use of a name imports all but `plot`, as Matplotlib takes long to load."""
        from importlib import import_module
        from types import ModuleType

        if name == "plot":
            return import_module("nocsim.plot")
        public = {
            key: value
            for key, value in vars(import_module("nocsim.ui.api")).items()
            if key == "__version__" or not (key[0] == "_" or isinstance(value, ModuleType))
        }
        globals().update(public, __all__=sorted(public))
        if name not in globals():
            raise AttributeError(f"module 'nocsim' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({"plot", *__getattr__("__all__"), *globals()} - {"TYPE_CHECKING"})
