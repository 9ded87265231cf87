"""The input-queued router, in which packets wait in the VCs that they came by."""
