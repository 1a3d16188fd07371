"""The leak scan: looks for private texts at every address, as every role that may not see them."""
