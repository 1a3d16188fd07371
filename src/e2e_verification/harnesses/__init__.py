"""One module per harness: which checks a step consists of."""
