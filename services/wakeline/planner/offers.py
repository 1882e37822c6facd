"""What the running services offer, and the policy that they are under."""

from wakeline.domain.models import RULES, Model
from wakeline.domain.presence import Presence
from wakeline.domain.safety import Safety, SafetyEvent
from wakeline.domain.supervision import Policy, Supervision
from wakeline.domain.team import Team, TeamEvent
from wakeline.domain.tiers import ROUTED, Tier, tier_for
from wakeline.errors import Invalid, unknown
from wakeline.log import Aggregate
from wakeline.planner.rules.inputs import Circumstances
from wakeline.runtime.roster import Roster
from wakeline.settings.config import Config

_RULES = Model(RULES, 0, 0)


class Offers:
    def __init__(
        self, config: Config, roster: Roster, team: Aggregate[Team, TeamEvent], safety: Aggregate[Safety, SafetyEvent]
    ) -> None:
        self.config = config
        self.roster = roster
        self.team = team
        self.safety = safety
        self._cached: tuple[tuple[int, int, int], Circumstances] | None = None

    def model(self, id: str | None, task: str = "") -> tuple[Model, Tier]:
        """What an episode asks for, which is a model or a tier, and the tier that its task needs."""
        host = (self.roster.of("models") or [Presence("models", "")])[-1]
        models = {model.id: model for model in host.models} | {RULES: _RULES}
        id = id or host.default_model or RULES
        tier = tier_for(task, asked=id, tools=True)
        if id in ROUTED:
            if tier not in models:
                raise Invalid(f"no model is configured for the {tier} tier; choose from: {', '.join(models)}")
            return models[tier], tier
        if id not in models and not host.any_model:
            raise Invalid(unknown("model", id, models))
        return models.get(id) or Model(id), tier

    def circumstances(self) -> Circumstances:
        key = (self.roster.changes, self.team.sequence, self.safety.sequence)
        if self._cached is None or self._cached[0] != key:
            self._cached = (key, Circumstances(self._policy(), self.safety.state.last_stop))
        return self._cached[1]

    def _policy(self) -> Policy:
        supervision, approvals = self.team.state.supervision, self.config.approvals
        reviewer = answerer = None
        if supervision is Supervision.REVIEWED_AUTONOMY:
            reviewer = self._adviser(approvals.reviewer_model)
            answerer = self._adviser(approvals.answerer_model) if approvals.answerer_model else None
        return Policy(
            supervision, self.config.tools.preapproved, reviewer, answerer, approvals.expire_s, self.team.state.changes
        )

    def _adviser(self, id: str | None) -> Model | None:
        """With no model to ask, a person is asked."""
        try:
            model, _ = self.model(id)
        except Invalid:
            return None
        return None if model.id == RULES else model
