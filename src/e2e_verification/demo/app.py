"""Put the shop together: its routes, and what happens around every request."""

from typing import Any

import simplejson
from flask import Flask, Response, g, redirect, render_template, request, url_for
from flask.json.provider import DefaultJSONProvider
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException

from e2e_verification.demo import api, auth, exports, graphql_api, pages
from e2e_verification.demo.state import Received, Shop, shop

MAX_UPLOAD_BYTES = 5_000_000

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _ExactJson(DefaultJSONProvider):
    """Writes money as a JSON number that has never been a float."""

    def dumps(self, obj: Any, **kwargs: Any) -> str:
        return simplejson.dumps(obj, default=BaseModel.model_dump, **kwargs)


def create_app(state: Shop) -> Flask:
    """Build the Flask application around a shop's state."""
    app = Flask(__package__)
    app.json = _ExactJson(app)
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_BYTES
    app.extensions["shop"] = state
    app.before_request(_record_request)
    app.before_request(auth.check_csrf)
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, _explain_error)
    app.register_error_handler(ValidationError, _explain_invalid_input)
    app.register_blueprint(api.routes, url_prefix="/api")
    app.register_blueprint(graphql_api.routes, url_prefix="/api")
    app.register_blueprint(exports.routes, url_prefix="/api/exports")
    app.register_blueprint(pages.routes)
    app.context_processor(pages.page_context)
    return app


def _record_request() -> None:
    visitor = auth.visitor()
    shop().record(Received(request.method, request.path, visitor.login if visitor else None))


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if "new_csrf_token" in g:
        response.set_cookie(auth.CSRF_COOKIE, g.new_csrf_token, samesite="Lax")
    return response


def _explain_error(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    if request.path.startswith("/api/"):
        return {"error": error.description}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if status == 401:
        return redirect(url_for("pages.login"))
    return render_template("error.html", error=error), status


def _explain_invalid_input(error: ValidationError) -> ResponseReturnValue:
    fields = {".".join(map(str, problem["loc"])) or "body": problem["msg"] for problem in error.errors()}
    return {
        "error": " ".join(f"Check the {name}: {message}." for name, message in fields.items()),
        "fields": fields,
    }, 422
