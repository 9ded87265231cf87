"""Messages: they wait for each other, are cut into packets, and are complete when those are in.

A message belongs to its source until its last packet is cut, and its count of arrivals to its
destination. Only the variants of the kernels that have a `Messages` hold any of this.
"""
