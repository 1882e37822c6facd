"""Find the one order in a turn. Only grammar can start an action: similarity never does."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from wakeline.intents import Ask, Intent
from wakeline.router.reading.clauses import Clause, Kind, trim
from wakeline.router.reading.words import LEXICON, Names


@dataclass(frozen=True)
class Command:
    message: str
    text: str
    """The order alone, from its verb on."""
    opening: str
    """The words that made it a request, such as "could you"."""
    polite: bool
    context: str
    """The remarks around it."""
    regretted: bool
    """What is said around it is a reason to stop something, and so no reason to start it."""
    names: Names


Rule = Callable[[Command], Ask | None]


@dataclass(frozen=True, eq=False)
class Action(Intent):
    rule: Rule = field(kw_only=True, repr=False)

    @property
    def acts(self) -> bool:
        return True


_MOST_CLAUSES = 8
_ROBOT = r"(?:the |your |our )?(?:robot arm|robot|arm|agent|panda)"
_ASKING = (
    r"(?:can|could|would|will) you(?: mind| be able to)?|(?:can|could) we|how about (?:you|we)"
    r"|do you mind|mind(?= \w+ing )|(?:can|could|may) i (?:get|have)(?= an? )"
)
_OPENING = re.compile(
    rf"(?:(?P<asking>{_ASKING}) |(?:i|we) (?:really |just )?(?:want|need|would like|would love)(?: you)? to "
    r"|i would (?:like|love|appreciate) it if you |it would be (?:great|nice|good) if you "
    r"|let us |(?:it is )?time to |(?:you )?need to |you can (?=go ahead))?"
    r"(?:(?:please|kindly|possibly|just|now|quickly|immediately|go ahead and|go and|try to|try and|try(?= \w+ing )) )*"
    rf"(?:(?:have|make) {_ROBOT} |(?:get|tell|ask|use|i want|i need|i would like) {_ROBOT} to )?"
)
_GERUND = re.compile(r"(\w+?)(\w?)ing\b")
_QUOTED = re.compile(r"[\"'`#>|/\\*(){}\[\]<~]")
_RETRACTS = re.compile(r"\b(?:no|nope|nah|wait|never mind|actually|forget|scratch|hang on|hold on|second|lol|haha)\b")
_HARMLESS_NEGATION = re.compile(
    r"\b(?:do not need (?:it|that|this)(?: one)?(?: any ?more)?$|no longer need\w*|not needed any ?more"
    r"|not (?:going anywhere|getting anywhere|working|safe|right|good|looking? (?:right|good|safe)|converging"
    r"|improving|learning|making progress|responding|worth it|what i (?:wanted|meant))|do not like)"
)
_REGRET = re.compile(
    r"\b(?:mind|mistake|wrong|accident\w*|bad|late|back|pointless|unnecessary|dangerous|unsafe|next to)\b"
)
_ABOUT_THE_ORDER = re.compile(
    r"\b(?:want\w*|need you|you (?:to|should|must|can|may|will)|do (?:it|this|that)|obey|follow|act|execute|serious\w*"
    r"|real|really|request\w*|order|yet|allowed|supposed|next|ever|never|should|must|going to)\b"
)
_UNFINISHED = re.compile(
    r"\b(?:is|was|are|were|be|goes|went|like|this|to|of|the|not|never|might|may|could|would|should|will|can|almost"
    r"|nearly"
    r"|for (?:later|tomorrow|tonight|next \w+|\w+day))$"
)
_DISOWNED = re.compile(r"(?:never mind|forget|scratch)(?: about)? (?:that|this|the) (?:task|job|run|episode|drive)")
_ALARM = re.compile(
    r"(?:(?:wrong|bad) (?:task|scene|seed|robot|arm|cube|object|one|way|direction|threshold|settings?|grasp|run)"
    r"|(?:way )?too (?:fast|close|slow|low|high|hard|risky|dangerous|expensive)|time (?:for (?:an?|some) \w+"
    r"|to (?:test|work|go))"
    r"|emergency|danger|help|smoke|fire|collision|enough|urgent"
    r"|(?:a )?(?:hand|person|human|someone|people) (?:in|near|inside) the \w+|changed? (?:of|my) (?:plans?|mind)"
    r"|(?:new|next|first|simple|easy|quick|another) (?:task|job|one|test)(?: for you)?"
    r"|(?:all )?(?:set|good|clear|ready)"
    r"|(?:back from|done with) \w+|(?:demo|test|show) time|(?:before|while) (?:i|we) (?:go|leave|forget|head \w+"
    r"|log off|am \w+)|no longer needed|(?:for|as) (?:a|the) (?:demo|test|warm ?up))"
)


def commands(message: str, clauses: Sequence[Clause], names: Names) -> Iterator[Command]:
    """Each stretch of the turn that could be an order, given that all around it is harmless. The longest first."""
    if len(clauses) > _MOST_CLAUSES or any(_QUOTED.search(clause.raw) for clause in clauses):
        return
    polite = any("please" in clause.raw for clause in clauses)
    for start in range(len(clauses)):
        for end in range(len(clauses), start, -1):
            if clauses[start].kind is not Kind.CHATTER and clauses[end - 1].kind is not Kind.CHATTER:
                asked = any("?" in clause.after for clause in clauses[start:])
                tagged = clauses[-1].raw.endswith(("will you", "would you", "can you", "could you"))
                text, opening, asking = _order(clauses[start:end])
                # "Could you lift the cube?" asks for it; "lift the cube?" only wonders.
                if not asked or asking or tagged or polite:
                    context = " ".join(clause.text for clause in (*clauses[:start], *clauses[end:]))
                    if all(map(_may_follow, clauses[end:])):
                        regretted = any(map(_regrets, clauses[end:])) or any(
                            _DISOWNED.search(each.raw) for each in clauses
                        )
                        yield Command(message, text, opening, polite, context, regretted, names)
        if not _may_lead(clauses[start]):
            return


def _order(clauses: Sequence[Clause]) -> tuple[str, str, bool]:
    joined = " ".join(f"{clause.before} {clause.raw}" for clause in clauses[1:])
    text = trim(f"{clauses[0].raw} {joined}".strip())
    opening = _OPENING.match(text)
    assert opening is not None
    text = text[opening.end() :]
    if re.search(r"\b(?:mind|try)\b", opening[0]) and (gerund := _GERUND.match(text)):
        stems = (gerund[1] + gerund[2], gerund[1] + gerund[2] + "e", gerund[1])
        text = next((stem for stem in stems if stem in LEXICON["verb"]), gerund[0]) + text[gerund.end() :]
    return text, opening[0].strip(), bool(opening["asking"])


def _may_lead(clause: Clause) -> bool:
    if clause.kind is Kind.CHATTER or _ALARM.fullmatch(clause.text) or _DISOWNED.fullmatch(clause.raw):
        return "?" not in clause.after
    words = _HARMLESS_NEGATION.sub("", clause.text).split()
    forbids = not LEXICON["negation"].isdisjoint(words) and _ABOUT_THE_ORDER.search(clause.text)
    return _is_aside(clause, words) and not (forbids or ":" in clause.after or _UNFINISHED.search(clause.text))


def _may_follow(clause: Clause) -> bool:
    if _RETRACTS.search(_HARMLESS_NEGATION.sub("", clause.raw).replace("no rush", "")):
        return False
    if clause.kind is Kind.CHATTER or _ALARM.fullmatch(clause.text):
        return True
    words = _HARMLESS_NEGATION.sub("", clause.text).replace("next to", "beside").split()
    adds = clause.raw.startswith(("but ", "and ", "also ", "then "))
    doubts = not (LEXICON["doubt"].isdisjoint(words) and LEXICON["negation"].isdisjoint(words))
    return _is_aside(clause, words) and not (adds or doubts)


def _regrets(clause: Clause) -> bool:
    return bool(_ALARM.fullmatch(clause.text) or _HARMLESS_NEGATION.search(clause.text) or _REGRET.search(clause.text))


def _is_aside(clause: Clause, words: Sequence[str]) -> bool:
    """A plain statement that sets no condition and reports no speech."""
    return clause.kind is Kind.REMARK and LEXICON["hedge"].isdisjoint(words)
