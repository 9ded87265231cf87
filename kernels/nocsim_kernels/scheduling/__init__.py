"""Scheduling by rank. Only the variants of the kernels that have a `Schedule` hold any of this.

A packet is ranked once at each port that it wants, and gets a ticket. In an input-queued router
tickets decide VC and switch allocation. At a source or an output-queued router the packet enters
a PIFO. Either way only packets that can move compete, so no rank can cause a deadlock.
"""
