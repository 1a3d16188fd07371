"""One module for each report format. Each has a function `render`."""
