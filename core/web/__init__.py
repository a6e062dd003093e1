"""Opens web pages in the user's browser, and talks to the probe in them."""
