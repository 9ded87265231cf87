"""Congestion control, a scheme to a file.

A scheme is a function `react(event, flow, own)`, which sets the flow's rate, stride, window or
timer. Its file declares two records: FLOW, with its state, and CONSTANTS, the type of `own`.
"""
