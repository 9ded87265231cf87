"""The settings that a user writes for routers, links, nodes, schedulers and pacing."""
