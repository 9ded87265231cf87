"""Arbiters, and the VC and switch allocators that are made of them."""
