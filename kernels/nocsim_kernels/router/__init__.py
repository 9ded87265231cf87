"""The routers, and the step that drives them."""
