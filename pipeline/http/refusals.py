"""Errors as sentences: JSON for a program, and a page for a browser that has followed a link."""

from collections.abc import Mapping
from html import escape
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cabinsight</title><link rel="stylesheet" href="/look/look.css">
<main><p class="banner warning" role="alert">{}</p>
<p><a href="/">Go to the first page</a></p></main></html>"""
FAULT = "The server failed. Its log says why."


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def refusal(request: Request, status: int, detail: Any, headers: Mapping[str, str] | None = None) -> Response:
    if wants_page(request) and isinstance(detail, str):
        return HTMLResponse(PAGE.format(escape(detail)), status, headers)
    return JSONResponse({"detail": detail}, status, headers)


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        detail = "There is nothing at this address." if error.detail == "Not Found" else error.detail
        return refusal(request, error.status_code, detail, error.headers)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        """FastAPI's own shape, without the input, which may be a password."""
        found = [
            {"type": each["type"], "loc": each["loc"], "msg": _sentence(each)} for each in error.errors()
        ]
        return refusal(
            request, 422, " ".join(each["msg"] for each in found) if wants_page(request) else found
        )

    @app.exception_handler(Exception)
    def failed(request: Request, _error: Exception) -> Response:
        return refusal(request, 500, FAULT)


def _sentence(problem: Mapping[str, Any]) -> str:
    names = [part for part in problem["loc"][1:] if isinstance(part, str)]
    field = names[-1].replace("_", " ") if names else "request"
    complaint = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "missing":
        return f"The {field} is missing."
    if problem["type"] == "string_pattern_mismatch":
        return f"The {field} has a character that is not allowed."
    if problem["type"] == "uuid_parsing":
        return f"The {field} is not a valid id. The link may have been cut short."
    if " should " in complaint and problem["type"] != "value_error":
        return f"The {field} should {complaint.partition(' should ')[2]}."
    return f"The {field} was not accepted: {complaint}."
