"""Finds the queries of a GraphQL endpoint that are worth a row, and the fields that no check touches."""
