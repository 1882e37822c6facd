"""What the services share: each aggregate's events, state and `evolve`, and the messages between services."""
