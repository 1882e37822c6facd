"""Asking Wakeline: chat, SQL, and whether the log is whole."""

from typing import Annotated, Any

import msgspec
from litestar import Response, post

from wakeline.domain.conversation import CHAT, ChatReply, Turn
from wakeline.domain.kinds import KINDS
from wakeline.domain.team import Role
from wakeline.domain.traces import QUERY, Query, Rows
from wakeline.errors import Invalid
from wakeline.gateway.call import OPERATOR, Call, Fields, Text
from wakeline.log.verify import Verification, verify


class ChatBody(Fields):
    message: Text
    conversation_id: Annotated[str, msgspec.Meta(max_length=200)] | None = None


class QueryBody(Fields):
    sql: Text


@post("/chat", status_code=200, summary="Take a turn in a conversation")
async def chat(request: Call, data: ChatBody) -> ChatReply:
    if not data.message.strip():
        raise Invalid("the message is empty")
    runtime, caller = request.gateway.runtime, request.user
    turn = Turn(request.new_id(), caller.name, caller.role.includes(Role.OPERATOR), data.conversation_id, data.message)
    return await runtime.bus.call(CHAT, runtime.redactor.message(turn))


@post("/query", status_code=200, summary="Read-only SQL over the traces")
async def query(request: Call, data: QueryBody) -> Response[Rows]:
    rows: Any = await request.gateway.runtime.bus.call(QUERY, Query(data.sql, request.user.name))
    return Response(rows, media_type="application/json")


@post("/verify", status_code=200, opt=OPERATOR, summary="Check every hash chain and artifact")
async def verify_log(request: Call) -> Verification:
    return await verify(request.gateway.runtime.log, KINDS)


ROUTES = [chat, query, verify_log]
