"""What the parts of a network cost."""

from typing import Annotated

from pydantic import Field

from nocsim.base.model import Model, Real

Price = Annotated[Real, Field(ge=0, le=1e15)]


class Prices(Model):
    """The price of each part, whatever its bandwidth. The defaults are our own round figures in
    dollars, for illustration, and not quotations."""

    switch: Price = 0.0
    """A switch, before its ports."""
    switch_port: Price = 500.0
    """Each port of a switch that is in use."""
    on_die_link: Price = 0.0
    """A link between two routers of a die or a package."""
    copper_link: Price = 100.0
    """A copper cable."""
    optical_link: Price = 20.0
    """The fibre, without its transceivers."""
    transceiver: Price = 400.0
    """A transceiver, of which an optical link has one at each end."""
    circuit_port: Price = 300.0
    """A port of an optical circuit switch. A link through one takes two."""
