"""The identifier of this build of nocsim."""

from nocsim.base.version import __version__
from nocsim_kernels.runtime.cache import sources_digest


def build() -> str:
    """The version and the kernels' hash. Results and checkpoints are valid within one build."""
    return f"{__version__}+{sources_digest()}"
