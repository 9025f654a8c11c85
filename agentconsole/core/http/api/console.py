"""django-ninja, set up the console's way, and its OpenAPI document."""

from importlib.metadata import version
from typing import Any

from ninja import NinjaAPI, Swagger
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation

from agentconsole.core.http.api.bodies import ExactParser, ExactRenderer
from agentconsole.core.http.api.errors import ProblemDetails, answer_with_problem_details
from agentconsole.core.http.rates import ApiThrottle

_DESCRIPTION = """\
Start sessions, follow them, and decide what their agents ask for.
Make a token with `agentconsole token create NAME`, and enter it under **Authorize**.
"""

_REFUSAL = {
    "description": "A refusal, as RFC 9457 problem details",
    "content": {
        "application/problem+json": {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}
    },
}
_IDEMPOTENCY_KEY = {
    "in": "header",
    "name": "Idempotency-Key",
    "description": "A repeat within 24 hours has no second effect, and gets the first answer.",
    "schema": {"type": "string"},
}


class ConsoleApi(NinjaAPI):
    def __init__(self, auth: Any) -> None:
        super().__init__(
            title="agentconsole",
            version=version("agentconsole"),
            description=_DESCRIPTION,
            urls_namespace="api",
            docs=Swagger({"validatorUrl": None, "defaultModelsExpandDepth": 0}),
            auth=auth,
            throttle=ApiThrottle(),
            parser=ExactParser(),
            renderer=ExactRenderer(),
        )
        answer_with_problem_details(self)

    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        """Add the error response and the `Idempotency-Key` header to the routes that have them."""
        document = super().get_openapi_schema(**options)
        problem = ProblemDetails.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= problem.pop("$defs") | {"ProblemDetails": problem}
        for operations in document["paths"].values():
            for method, operation in operations.items():
                operation["responses"]["default"] = _REFUSAL
                if method == "post":
                    operation["parameters"] = [*operation["parameters"], _IDEMPOTENCY_KEY]
        return document
