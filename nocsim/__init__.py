"""nocsim: a cycle-level network-on-chip simulator.

Describe a `Scenario`, `run` it, and read, plot or save its `Result`.
"""

# Python runs this file before the command can handle Ctrl-C, so it imports nothing, even `typing`.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from nocsim import plot as plot
    from nocsim.ui.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The first use of a name imports all but `plot`, as Matplotlib takes long to load."""
        from importlib import import_module

        if name == "plot":
            return import_module("nocsim.plot")
        public = import_module("nocsim.ui.api")
        for key in ("__all__", *public.__all__):
            globals().setdefault(key, getattr(public, key))
        if name not in globals():
            raise AttributeError(f"module 'nocsim' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({"plot", *__getattr__("__all__"), *globals()} - {"TYPE_CHECKING"})
