"""The smallest resource that can be written, read back and removed."""


def serve_crates(server):
    """Return the live set of the crates that the server holds."""
    crates = set()
    server.on("PUT /api/crates/(.*)", lambda request: crates.add(request.groups[0]) or 201)
    server.on("GET /api/crates/(.*)", lambda request: 200 if request.groups[0] in crates else 404)
    server.on("DELETE /api/crates/(.*)", lambda request: crates.discard(request.groups[0]) or 204)
    return crates
