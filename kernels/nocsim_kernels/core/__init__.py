"""What routers and nodes share: buffers, flow control, clocks and random numbers."""
