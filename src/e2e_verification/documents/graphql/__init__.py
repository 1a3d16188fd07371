"""Reads GraphQL: the text of a query, what a request carries, and a schema. graphql-core loads on first use."""
