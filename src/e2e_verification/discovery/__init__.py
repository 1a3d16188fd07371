"""From OpenAPI and a crawl to a draft profile."""
