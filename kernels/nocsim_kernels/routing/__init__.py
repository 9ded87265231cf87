"""Routing relations: the ports and VCs that a packet may take next, whatever the congestion.

Each relation appends its options to `Routing.option` and returns their number. `in_port` is the
port by which the packet came, or FRESH if it has no past that matters: it comes from its node,
from an adaptive VC, or from the first leg of a route of two.
"""
