"""The built-in intents. Each reads its model-written examples from `examples/NAME.txt`."""

from wakeline.intents import Intent
from wakeline.router.intents import actions, artifacts, catalogues, episodes, robots, spend, unbuilt

BUILT_IN: list[Intent] = [
    each
    for module in (episodes, robots, catalogues, spend, artifacts, unbuilt, actions)
    for each in vars(module).values()
    if isinstance(each, Intent)
]
