"""What a Chakra trace leaves to the system that runs it."""

from typing import Annotated, Any

from pydantic import Field

from nocsim.base.model import Index, Model, one_complaint
from nocsim.config.accelerator import Accelerator, RemoteMemory
from nocsim.workload.collectives.phases import Phases

Members = Annotated[tuple[Index, ...], Field(min_length=1)]


class ChakraSettings(Model):
    """The settings of `Trace` that only Chakra has."""

    algorithms: dict[str, str] | None = None
    """For Chakra's collectives, by operation, as in `{all_reduce = "ring"}`. Default: as `phases`
    says, or each operation's own."""
    phases: Phases | None = None
    """For Chakra's collectives, their chunks and dimensions. Default: one of each."""
    comm_groups: Annotated[
        str | dict[str, Members] | None,
        one_complaint("a path, or a table with a list of ranks for each group"),
    ] = None
    """The ranks of each of Chakra's process groups: a table by name, or the path of such a JSON
    file from the trace's folder. Default: as the trace declares, or those that name the group."""
    accelerator: Accelerator | None = None
    """It times Chakra's compute nodes that have `num_ops`. Default: their recorded durations."""
    remote_memory: RemoteMemory | None = None
    """It times Chakra's loads and stores. Default: their recorded durations."""
    blocking: bool = False
    """For Chakra: a rank runs one send or collective at a time, and a send lasts until it has
    arrived, as in ASTRA-sim."""

    @property
    def for_chakra(self) -> dict[str, Any]:
        """Those of Chakra's settings that are given."""
        return {key: x for key in ChakraSettings.model_fields if (x := getattr(self, key))}
