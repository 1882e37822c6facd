"""The HTTP application."""

from importlib.metadata import version

from litestar import Litestar, Router
from litestar.datastructures import State
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme

from wakeline.gateway import problems
from wakeline.gateway.call import MAX_BODY_BYTES, Call, Gateway, guard
from wakeline.gateway.routes import decisions, episodes, health, questions, robots, team


def build_app(gateway: Gateway) -> Litestar:
    routes = [*episodes.ROUTES, *decisions.ROUTES, *robots.ROUTES, *questions.ROUTES, *team.ROUTES]
    return Litestar(
        [*health.ROUTES, Router("/v1", route_handlers=routes, guards=[guard], security=[{"token": []}])],
        state=State({"gateway": gateway}),
        request_class=Call,
        request_max_body_size=MAX_BODY_BYTES,
        exception_handlers={Exception: problems.handle},
        logging_config=None,
        openapi_config=OpenAPIConfig(
            "Wakeline",
            version("wakeline"),
            description="Every POST takes an `Idempotency-Key` header. Errors are RFC 9457 problem details.",
            path="/schema",
            render_plugins=[JsonRenderPlugin()],
            components=Components(security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}),
        ),
    )
