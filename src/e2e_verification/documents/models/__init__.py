"""The keys of each document, as pydantic models. schemas/ is generated from them."""
