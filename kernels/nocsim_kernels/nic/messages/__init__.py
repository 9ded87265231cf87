"""Messages: their dependencies, their division into packets, and their completion.

A message belongs to its source until its last packet is cut, and its count of arrivals to its
destination. Only the variants of the kernels that have a `Messages` hold any of this.
"""
