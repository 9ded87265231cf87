"""Scheduling by rank.

A packet is ranked once at each port that it wants, and gets a descriptor. In an input-queued router
descriptors decide VC and switch allocation. At a source or an output queue the packet enters a
PIFO. Either way only packets that can move compete, so no rank can cause a deadlock.
"""
