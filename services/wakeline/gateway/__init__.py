"""HTTP and SSE: who is calling, and what they may do."""
