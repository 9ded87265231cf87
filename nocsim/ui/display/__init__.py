"""HTML: what a notebook shows, and the page of `nocsim report`."""
