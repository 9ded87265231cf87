"""The records and arrays of routing."""

from typing import NamedTuple

from nocsim_kernels.runtime.arrays import Array, Scratch, record

DIMENSION_ORDER, XY_YX, TREE, TABLE, WEST_FIRST, ODD_EVEN, UP_DOWN, UP_DOWN_TREE = range(8)
STRIDES, BUTTERFLY, HIERARCHICAL = range(8, 11)
"""The routing relations. Those after TABLE need the full variant."""
ANYWHERE, IN_THE_BOX, UNALIGNED = range(3)
"""A waypoint is any node, or lies between the ends, or only keeps the coordinates they share."""
ONE_LOOK, THE_DETOUR, THE_OTHER_OPTION, ANOTHER_DRAW = range(4)
"""What a head weighs against its first choice, when it is routed."""
OBLIVIOUS, BY_RELATION, BY_COORDINATES, BY_DISTANCE, BY_DETOURS = range(5)
"""Where a head that adapts to congestion finds the ports to choose from."""

ROUTER = record(first_port="i4", address="i4")
NODE = record(router="i4", port="i4", address="i4")
AXIS = record(length="i4", stride="i4", shift="i4", mask="i4")
LABEL = record(rank="i4", first="i4", stop="i4")  # ranks grow downwards; a subtree is an interval
OPTION = record(port="i8", vcs="i8")


class Routing(NamedTuple):
    """All that decides where a packet may go. Sets of VCs are bit masks."""

    full: bool | None
    adapts: bool | None
    weighs: bool | None
    router: Array  # with one more at the end, whose first port ends the last router's
    node: Array
    live_nodes: Array
    seed: int
    stream: Array  # by class: the number of its random streams. If empty, its own number
    relation: int
    lower_vcs: int
    upper_vcs: int
    option: Scratch  # scratch space, a thread's own

    # Grids and trees
    axis: Array
    axis_of_bit: Array
    wraps: bool
    one_way: int  # 1 for up only, -1 for down only
    backwards: bool  # the last dimension first
    global_links: int  # of each router of a dragonfly

    # Routes of two legs
    second_leg: int  # how far up the VCs of the second leg are; or 0
    waypoints: int
    waypoint_routers: int  # the first leg ends on entering the waypoint's block of so many
    shortcut: bool  # or on meeting the destination
    node_at: Array  # by router: one of its nodes

    # Any graph
    table: Array
    vc_sets: Array
    neighbour: Array  # by port: the router across its link, or -1
    label: Array

    # Adaptive routing
    second_look: int
    bias_flits: int  # against the second look
    adaptation: int
    adaptive_vcs: int
    distance: Array  # [destination, router], flattened
    step: Array  # [router, dimension, up or down], flattened: the port, or -1
    in_order: bool  # between equally good ports take the first, rather than toss a coin
    patience: int  # cycles for which a head waits for an adaptive VC before it tries its escape
    hop_budget: int  # a packet may leave the escape again until it has gone so far; or 0
