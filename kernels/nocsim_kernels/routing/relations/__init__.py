"""The built-in routing relations: the ports and VCs that a packet may take, whatever the load.

Each is written like a user's routing function, with the `Routing` as its parameter. Its `in_port`
is FRESH if the packet has no past that matters: it comes from its node, from an adaptive VC, or
from the first leg of a route of two.
"""
