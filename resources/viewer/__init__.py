"""The viewer: a page that shows a model in a real web engine, with one module for each. See page.js."""
