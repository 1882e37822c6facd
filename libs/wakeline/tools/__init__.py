"""Write tools for agents: `@tool(effect=Effect.READ_ONLY)` on an annotated function."""

from wakeline.domain.calls import CallStatus, Effect
from wakeline.tools.sdk import Context, Image, Tool, ToolError, tool

__all__ = ["CallStatus", "Context", "Effect", "Image", "Tool", "ToolError", "tool"]
