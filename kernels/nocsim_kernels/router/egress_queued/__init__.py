"""The egress-queued router, in which packets wait at their outputs.

Its queues and `egress` are the same under both rules of admission. In `output_queue` a packet
waits at its input for a place in the queue. In `shared_buffer` it enters at once, and its flits
count against their input until they leave.
"""
