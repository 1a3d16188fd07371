"""The pages of docs/reference/, one module each. `page()` yields the paragraphs of a page."""
