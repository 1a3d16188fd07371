"""The expectation language. Nothing here touches the target."""
