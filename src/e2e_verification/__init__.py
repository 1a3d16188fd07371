"""A harness that proves who can reach what in a web application, and that its writes leave nothing behind."""

__version__ = "0.1.0"
