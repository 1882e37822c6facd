"""The questions in a turn, with its small talk set aside."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from wakeline.router.reading.clauses import Clause, Kind
from wakeline.router.reading.filters import EPISODE_ID, SCENE, Filters, extract
from wakeline.router.reading.words import LEXICON, Names, any_of, singular

_MOST_QUESTIONS = 2
_FRAME = re.compile(
    r"(?:(?:can|could|would|will|do) you(?: mind| be able to| happen to"
    r"| possibly)? (?!do\b|have\b|see\b)"
    r"|(?:can|could|may|might) (?:i|we) (?=see|get|have|take|view|look|check)"
    r"|(?:(?:i|we) )?(?:just )?(?:want|wanted|need|would like|would love)(?: you)? to |any chance i (?:can|could) "
    r"|(?:i )?(?:am|was) (?:just )?(?:wondering|curious) |let (?:me|us) (?=see|have|take|look|check))?"
    r"(?:(?:kindly|just|quickly|(?:know|tell me|let me know|find out|understand)(?= why )|know(?= how | what "
    r"| which )) )*"
)
_FILLER = re.compile(
    r"^(?:(?:show|showing|tell|telling|give|giving|get|list|listing|display|see|view|know|(?:pull|bring) up)(?: me"
    r"| us)? )+"
    r"|\b(?:the|all|of|our|right now|now|currently|at the moment|so far|here) "
)
_IDIOMS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r" or not$| or what$|(?<!the) first$| if any$|^if so | no\b(?=$)", ""),
        (
            r"\b(why|how come|reason|^what) (.*?)not (.*?)(?:work(?: out)?|succeed|pass|finish|complete|make it"
            r"|go through"
            r"|(?:get )?(?:promoted|verified)|successful)\b",
            r"\1 \2\3fail",
        ),
        (r"(?<!why) did fail$", " failed"),
        (r"\b(?:did not|(?<=run )not|(?<=episode )not) (?:succeed|pass|work(?: out)?|make it)$", "failed"),
        (r"\bnot (?:i |we )?(?:yet )?(?:been )?(?:approved|signed off(?: on)?)", "still to approve"),
        (r"\b(?:at (?:the|this) (?:moment|mo|minute|point|time)|as of (?:right )?now|at present|as we speak)\b", "now"),
        (
            r"\b(?:up (?:to|until|till) now|to date|thus far|until now|all time|since the (?:start|beginning))\b",
            "so far",
        ),
        (r"\b(?:are we|am i) (?:broke|out of (?:money|cash))\b", "is the budget used up"),
        (r"\b(?:last|past) (?:few|couple(?: of)?|several|handful of|bunch of)\b", "recent"),
        (r"\b(?:a (?:moment|minute|second|sec|bit) ago|just now)\b", "just"),
        (r"\b(?:newest|latest|most recent) first\b", ""),
        (r"\b(run|walk|take|talk) me through\b", "show me"),
        (r"\bfor the (?:current )?month$", "this month"),
        (r"\bfor the day$", "today"),
        (r"\b(?:no success|no luck)(?= on | with )", "fail"),
        (r"\bset (?:us|me) back\b", "cost"),
        (r"\bup and running\b", "up"),
        (r"^(bring|pull|show|tell|list|open|check|describ|giv|grabb|putt)ing\b", "show"),
        (r"^report (?:on )?(?=the |my |our )", "show "),
        (
            r"\bthese days\b|\bup your sleeve\b|\bunder the hood\b|\bin a nutshell\b|\bat a glance\b|\b(?:one more"
            r"|this) time\b",
            "",
        ),
        (r" (?:before i|while i (?:am|was)|so i can) (?:go|leave|head|log|sign|away|out|gone|at)(?: \w+){0,2}$", ""),
        (r" for (?:the|my|our|a) (?:slides|meeting|standup|demo|notes|deck|boss|manager|presentation)$", ""),
    ]
]
# Shapes of question that no reply fits unless its own examples have the same shape.
_SHAPES = {
    "<how-to>": re.compile(
        r"\bhow (?:(?:do|can|should|would|could|might|does) (?:i|we|you|one)(?! (?:stand|look))|to)\b"
        r"|\b(?:can|do|should) (?:i|we) (?:set|put|give|send|share|keep|provide)\b"
    ),
    "<definition>": re.compile(
        r"\bwhat (?:exactly )?is an? |^what (?:is|are) (?!\w+(?:ing|ed)$|up$|left$|new$|there$|available$|active$)\w+$"
        r"|^(?:explain|define|describe) (?:what )?(?:an? )?\w+$|\bwhat an? \w+ is\b"
    ),
    "<workings>": re.compile(
        r"\bhow (?:do|does) (?:.*\bwork\b|(?!i |we |you |it |th[aei]\w* |my |our |everything ))|\bhow .* works\b"
        r"|\bhow (?:is|are) .*(?<!ne)ed$"
    ),
    "<generic>": re.compile(r"\b(?:does|do|can|would|should|makes?) an? (?!human|person)"),
    "<which tools>": re.compile(r"\btools (?:that |which )?(?:needs?|requires?)\b"),
    "<maker>": re.compile(r"\bwho (?:built|made|wrote|added|installed|configured|registered|defined)\b"),
    "<future>": re.compile(r"^(?:how \w+ |what |when |which \w+ )?(?:will|would) (?!i\b)"),
}
_NARROWS = re.compile(
    r"\b(?:only|except|excluding|exclude|ignore|skip|care about|interested in|i mean|meant|talking about"
    r"|specifically)\b"
)
_SUPPOSES = re.compile(
    r"\b(?:imagine|(?<!i )suppose|supposing|pretend|hypothetical\w*|assum(?:e|ing)|let us say|what if)\b"
)
_RETRACTS = re.compile(r"\b(?:never mind|forget (?:it|that)|scratch that|kidding|nah|nope)\b|^(?:actually |wait )*no$")
_REFERENT = re.compile(
    rf"\b(?:{EPISODE_ID}|(?:(?:my|last|latest) )*(?:{SCENE} )?(?:episode|rollout|(?<!to )run|task|drive|sim2real))\b"
)
_FAILED = re.compile(
    r"\b(?:fail\w*|crashed|died|broke|bombed|flopped|errored|tanked|red|wrong|not (?:work|succeed|pass))\b"
)
_WHY = re.compile(r"\b(?:why|happened|reason|cause|caused|how come|wrong|explain|explanation)\b")
_POINTS_BACK = re.compile(
    r"\b(?:it|that|they|them|those|one|each)\b|^(?:why|how come)$|^what (?:is there|have we got|do we have)$"
)
_BORROWS = re.compile(r"\b(?:their|then$|that (?:day|week|month)|the (?:episodes|runs|ones)$)")
_PREPOSITION = re.compile(
    r"(?:in|on|for|from|with|of|at|among|across|during|since|per|by|if|assuming|as|under|given)\b"
)
_ADDING = ("then", "also", "plus", "+")
_OR_ELSE = re.compile(
    r"(?:is|are|did|has|have|am|was|can(?= (?:i|we) (?:go|leave|close|head|log|relax))) (?:it|we|i|they|you|things"
    r"|everything|all|(?:some|any)(?:one|body))\b(?: \w+){1,4}$|what$"
)
_EMBEDDED = re.compile(
    r"(?:i )?(?:forgot|(?:always )?forget|keep forgetting|(?:can|do) not (?:remember|recall|know)|(?:am )?not sure"
    r"|(?:have )?no idea) (?=what"
    r"|which|how|why|if|whether)"
)
_OF_A_QUESTION = frozenset({"last", "today", "recent", "previous", "completed", "running", "waiting", "wrist"}).union(
    *(LEXICON[section] for section in ("common", "topic", "narrowing", "date", "colour"))
)
_PURPOSE = re.compile(
    r"(?:before (?:i|we)|while (?:i|we|you)|for (?:the|my|our|a) (?:\w+ )?(?:slides?|meeting|standup|demo|notes"
    r"|records?|deck|boss|manager))\b"
)


@dataclass(frozen=True)
class Question:
    text: str
    filters: Filters
    stated: bool = False
    """It is a statement, which asks for something only if an example says so."""

    @cached_property
    def key(self) -> str:
        """The same for wordings that differ only in filler."""
        return _FILLER.sub("", f"{self.text} ").strip() or self.text

    @cached_property
    def words(self) -> list[str]:
        return self.text.split()

    @cached_property
    def shapes(self) -> set[str]:
        return {shape for shape, pattern in _SHAPES.items() if pattern.search(self.text)}


def questions(clauses: Sequence[Clause], names: Names) -> list[Question]:
    """Empty if setting the small talk aside could lose a part of the request."""
    if any(_RETRACTS.search(clause.raw) for clause in clauses[1:] if clause is clauses[-1]):
        return []
    if any(_SUPPOSES.search(clause.raw) for clause in clauses):
        return []
    spoken = [clause for clause in clauses if clause.kind is not Kind.CHATTER]
    asked, asides = _sort(spoken)
    if stated := not asked:
        asked, asides = [" ".join(clause.text for clause in spoken)], []
        if len(spoken) == 1 and (embedded := _EMBEDDED.match(asked[0])):
            asked, stated = [asked[0][embedded.end() :]], False
    if not asked[0] or len(asked) > _MOST_QUESTIONS or any(map(_NARROWS.search, asides)):
        return []
    found: list[Question] = []
    for text in asked:
        resolved = _resolve(_plain(text), " ".join(asides), found[0].text if found else "", names)
        if resolved is None or (extracted := extract(resolved, names)) is None:
            return []
        found.append(Question(*extracted, stated))
    return found


def _sort(clauses: Sequence[Clause]) -> tuple[list[str], list[str]]:
    """Into what is asked, each with its fragments, and what is said in passing."""
    asked: list[str] = []
    asides: list[str] = []
    loose: list[str] = []
    for at, clause in enumerate(clauses):
        more = any(each.kind is not Kind.REMARK for each in clauses[at + 1 :])
        link = {*clause.before.split(), clause.raw.split()[0]}
        added = not link.isdisjoint(_ADDING) or ("and" in link and clause.kind is Kind.REQUEST)
        if (
            clause.kind is Kind.REMARK
            or (len(clauses) > 1 and _PURPOSE.match(clause.text))
            or (
                re.match(r"it|that", clause.text) and clauses[-1].text in ("why", "how come") and at == len(clauses) - 2
            )
        ):
            asides.append(clause.text)
        elif asked and clause.before == "or" and _OR_ELSE.match(clause.text) and not _has_topic(clause.text):
            continue
        elif added and (asked or loose):
            asked += filter(None, [" ".join(loose), clause.text])
            loose = []
        elif clause.kind is Kind.REQUEST:
            asked.append(" ".join([*loose, clause.text]))
            loose = []
        elif asked:
            asked[-1] += f" {clause.text}"
        elif more and _is_small_talk(clause):
            asides.append(clause.text)
        else:
            loose.append(clause.text)
    return asked or ([" ".join(loose)] if loose else []), asides


def _has_topic(text: str) -> bool:
    return any(singular(word) in LEXICON["topic"] for word in text.split() if word not in LEXICON["verb"])


def _is_small_talk(fragment: Clause) -> bool:
    """As "budget meeting soon" is, and "last week" and "the stack scene" are not."""
    if fragment.after not in (",", ".", "!", ":", ";") or _PREPOSITION.match(fragment.text):
        return False
    words = fragment.text.split()
    own = [
        word for word in words if word.isalpha() and word not in _OF_A_QUESTION and singular(word) not in _OF_A_QUESTION
    ]
    if not own or not LEXICON["date"].isdisjoint(words[:1]):
        return all(word in LEXICON["common"] and word != "status" for word in words)
    return len(words) > 2 or not _has_topic(fragment.text)


def _plain(text: str) -> str:
    text = re.sub(r"[\"'`*]|^/ ", "", text)
    frame = _FRAME.match(text)
    assert frame is not None
    text = text[frame.end() :]
    for pattern, replacement in _IDIOMS:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


def _resolve(text: str, asides: str, earlier: str, names: Names) -> str | None:
    """Put in front of a question what its "it" stands for. None if that is something unknown."""
    if not (asides or earlier):
        return text
    failed = "failed " if _WHY.search(text) and _FAILED.search(asides) and not _FAILED.search(text) else ""
    if _has_topic(text):
        # "I am on the Berlin rig. Show its cameras" has its filter in the aside.
        owned = " its " in text and not _has_topic(text.partition(" its ")[0])
        if owned or (_BORROWS.search(text) and re.search(rf"\b(?:{SCENE}|{any_of('date')})\b", asides)):
            return None
        ids = re.findall(EPISODE_ID, asides) if re.search(r"\b(?:that|this|the) (?:episode|run)\b", text) else []
        return " ".join([*ids, f"{failed}{text}"])
    points_back = _POINTS_BACK.search(text)
    if not (points_back or failed or len(text.split()) <= 3):
        return text
    said = f"{earlier} {asides}"
    if referents := _REFERENT.findall(said):
        return None if not LEXICON["date"].isdisjoint(asides.split()) else f"{referents[-1]} {failed}{text}"
    topics = [word for word in said.split() if singular(word) in LEXICON["topic"] or word in names.spelled]
    if topics and points_back:
        return f"{topics[-1]} {failed}{text}"
    return None if re.search(r"\b(?:my|the|our|an?)\b", asides) and (failed or points_back) else f"{failed}{text}"
