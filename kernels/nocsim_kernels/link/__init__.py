"""Links: their delay, bandwidth, retries and losses."""
