"""Errors as RFC 9457 problem details."""

import logging
from http import HTTPStatus
from typing import Any

import msgspec
from litestar import Request, Response
from litestar.exceptions import HTTPException, ValidationException

from wakeline.domain.models import openai_error
from wakeline.errors import Problem
from wakeline.gateway.call import Gateway

logger = logging.getLogger(__name__)
_OPENAI_PATHS = ("/v1/chat/completions", "/v1/models")
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def problem_response(status: int, detail: str, **more: Any) -> Response[Any]:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail, **more}
    return Response(body, status_code=status, media_type="application/problem+json", headers=_HEADERS.get(status))


def handle(request: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    if isinstance(error, Problem):
        status, detail = error.status, str(error)
    elif isinstance(error, ValidationException):
        status, detail = 422, _explain(request, error)
    elif isinstance(error, HTTPException) and error.status_code == 413:
        status, detail = (
            413,
            f"the body is over the limit of {(request.route_handler.resolve_request_max_body_size() or 0) >> 20} MiB",
        )
    elif isinstance(error, HTTPException) and error.status_code < 500:
        status, detail = error.status_code, f"{error.detail}; /openapi.json lists the routes"
    else:
        logger.error("%s failed", request.url.path, exc_info=error)
        status, detail = 500, "internal error; the gateway's log has the cause"
    gateway: Gateway = request.app.state["gateway"]
    detail = gateway.runtime.redactor.text(detail)[:4000]
    if request.url.path in _OPENAI_PATHS:
        body = openai_error(status, detail)
        return Response(body, status_code=status, media_type="application/json", headers=_HEADERS.get(status))
    return problem_response(status, detail)


def _explain(request: Request[Any, Any, Any], error: ValidationException) -> str:
    faults = error.extra if isinstance(error.extra, list) else []
    detail = "; ".join(f"{fault.get('key')}: {fault['message']}" for fault in faults) or error.detail
    detail = "the body is missing" if detail == "data: 'data'" else detail.removeprefix("data: ")
    body = request.route_handler.parsed_data_field
    if body is None or any(fault.get("source") != "body" for fault in faults):
        return detail
    return f"{detail}. The body is {_shape(msgspec.inspect.type_info(body.annotation))}"


def _shape(type: msgspec.inspect.Type) -> str:
    """The valid fields and values, in brief; empty for a plain value."""
    kinds = msgspec.inspect
    match type:
        case kinds.StructType():
            fields = ((field.encode_name + "?" * (not field.required), _shape(field.type)) for field in type.fields)
            return "{" + ", ".join(f"{name}: {shape}" if shape else name for name, shape in fields) + "}"
        case kinds.EnumType():
            return " | ".join(f'"{member.value}"' for member in type.cls)
        case kinds.LiteralType():
            return " | ".join(f'"{value}"' for value in type.values)
        case kinds.UnionType():
            return " | ".join(filter(None, map(_shape, type.types)))
        case kinds.CollectionType():
            return f"[{_shape(type.item_type) or '...'}]"
    return ""
