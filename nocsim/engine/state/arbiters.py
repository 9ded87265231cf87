"""The arrays behind priority arbiters."""

from typing import get_args

import numpy as np

from nocsim.config.router import Priority, Router
from nocsim.hooks.compiling import hooks_for
from nocsim.hooks.loading import load
from nocsim.plan import Plan
from nocsim.plan.ports import vc_bits
from nocsim_kernels.router.allocators.priority import ARBITER
from nocsim_kernels.state import arbiters as layout

FEWEST_STATE_WORDS = 4


def build_arbiters(plan: Plan, contenders: int) -> layout.Arbiters:
    router, network, traffic = plan.options or Router(), plan.network, plan.scenario.traffic
    functions = [load("router.arbiter", router.arbiter, ARBITER)] if router.arbiter else []
    policy = -1 if functions else get_args(Priority).index(router.priority)
    classes = np.zeros(len(traffic), layout.REQUEST)
    classes["traffic_class"] = np.arange(len(traffic))
    classes["priority"], classes["weight"] = (
        [x.priority for x in traffic],
        [x.weight for x in traffic],
    )
    levels, class_level = np.unique(
        classes["priority"] * (router.priority == "class"), return_inverse=True
    )
    vcs = bool(policy) * network.ports << vc_bits(network.most_vcs)
    words = max(np.diff(network.first_port).max(), len(traffic), FEWEST_STATE_WORDS)
    return layout.Arbiters(
        policy=policy,
        hooks=hooks_for(functions),
        tells_grants=any("granted" in each.names for each in functions),
        traffic_class=classes,
        class_level=class_level,
        class_levels=len(levels),
        request=np.zeros(vcs, layout.REQUEST),
        level=np.zeros(vcs, np.int32),
        state=np.zeros((network.ports * len(functions), 2, words), np.int64),
        call=np.zeros(2, layout.ARBITER_CALL),
        contender=np.zeros(contenders, layout.CONTENDER),
        first=np.zeros(layout.ROUTER_LISTS, np.int64),
    )
