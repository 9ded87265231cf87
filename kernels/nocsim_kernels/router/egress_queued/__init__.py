"""The egress-queued router, in which packets wait at their outputs."""
