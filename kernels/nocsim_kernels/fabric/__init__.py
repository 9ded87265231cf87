"""What datacenter networks add: shared-buffer switches, pauses, losses, pacing and recovery.

Only the variants of the kernels that have a `Fabric` hold any of this.
"""
