"""The vector engine's input-queued router: circuits move the flits of 64 routers at once."""
