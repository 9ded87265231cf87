"""Which nocsim this is, down to its kernels' sources."""

from nocsim.base.version import __version__
from nocsim_kernels.runtime.cache import sources_digest


def build() -> str:
    """Results and checkpoints of one build can stand in for each other."""
    return f"{__version__}+{sources_digest()}"
