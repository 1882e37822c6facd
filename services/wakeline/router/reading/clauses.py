"""Split a turn into what it asks for and what it merely mentions."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from wakeline.router.reading.words import any_of


class Kind(Enum):
    CHATTER = auto()
    """A greeting, an interjection or a courtesy."""
    REMARK = auto()
    """A statement."""
    REQUEST = auto()
    """A question, an order or a wish."""
    FRAGMENT = auto()
    """Words with no verb of their own, such as "only the failed ones"."""


@dataclass(frozen=True)
class Clause:
    text: str
    """Without the chatter at its ends."""
    kind: Kind
    raw: str
    before: str
    """What parts it from the clause before."""
    after: str


_COURTESY = (
    r"please|pretty please|kindly|(?:many )?thanks(?: a lot| so much| in advance)?|thank you(?: very much| so much)?"
    r"|cheers|real quick|really quick|quickly|(?<!ing )(?<!wait )(?<!there )(?<!requests )(?<!questions )for (?:me"
    r"|us)|if (?:you|we) (?:can|could|would|will|please)(?= ?$)"
    r"|if you (?:do|would) not mind|if possible|if (?:it is |that is )?(?:not too much|no) trouble|if that is ok"
    r"|(?:when|whenever|if) you (?:get|have) (?:a|the) (?:chance|moment|sec|second|minute|min)"
    r"|(?:when|whenever) you(?: are)? (?:can|ready)|at your convenience|by the way|btw|lol|haha|mate|buddy|dude|bro"
    r"|wakeline(?= ?$)|out of (?:curiosity|interest)|by any chance|no rush|no worries|asap"
)
_GREETING = (
    r"oh no+|uh oh|welp|phew|jeez|geez|gah|yay|dang|oi|for the love of \w+|for \w+ sake|sup|greetings"
    r"|let us (?:see(?: what (?:it|you|this thing) can do)?|go|test it|try it"
    r"|try something(?: \w+)?|get (?:going|started|to work))(?= ?$)|(?:hi|hey|hello|hiya|howdy|yo)(?: there| wakeline"
    r"| robot| team| all| again)?|ok|so|well|um+|uh+|hm+|oh|ah|ugh"
    r"|argh|oops|whoops|whoa|woah|wow|yikes|eek|damn|dammit|crap|shit|omg|god|huh|meh|alright|all right|cool|awesome"
    r"|(?:good )?(?:morning|afternoon|evening)|sorry(?: to (?:bother|bug|interrupt)(?: you)?)?|excuse me|actually"
    r"|anyway|anyways|just|and|but|also|then|now|yes|yeah|yep|sure|wait|hang on|hold on|no(?: no)+|never mind"
    r"|(?:one |a )?(?:quick|dumb|silly|last|more) (?:question|q|one|thing|check|favou?r)|on second thoughts?"
    r"|do me a favou?r(?: and)?|be a dear and|go ahead and|go on and|go ahead|honestly|for the record"
    r"|(?:right|great|nice|good|perfect|fine|question|quick|hurry|next|first|no|nope|nah|robot|careful"
    r"|look out|watch out|forget (?:it|that)|scratch that|my bad|my mistake|curious|wondering|checking(?: in)?)(?= ?$)"
)
_OPENING = re.compile(rf"(?:(?:{_COURTESY}|{_GREETING}|wakeline(?= {any_of('verb')} | what ))(?: |$))*")
_CLOSING = re.compile(rf"(?:(?:^| )(?:(?<!is )(?<!of )(?<!about )(?<!use )(?:{_COURTESY})|(?:will|would) you))+$")
_PLEASED = (
    r"(?:(?:very|most|much|so|really|ever so) )?(?:grateful|obliged|thankful|glad|happy|delighted|keen|interested)"
)
_WELCOME = r"(?:it|that) would (?:be (?:(?:very|really|so) )?(?:great|nice|good|helpful|useful|handy|lovely)|help)"
_LEARN = r"(?:see|know|hear|learn|view|look|find out|(?:get|have) an? (?:\w+ )?(?:list|look|update|overview|summary))\b"
# Long ways round to "could you" and "I would like", which are all that the later rules need to know.
_PLAINER = [
    (re.compile(rf"\b(?:{roundabout}) "), plain)
    for roundabout, plain in [
        (
            rf"(?:(?:i|we) would (?:be {_PLEASED}|(?:really |greatly )?(?:like|love|appreciate) it) if|{_WELCOME} if"
            r"|i (?:am|was) hoping(?: that)?|any chance) you (?:could|would|can)"
            # "Do you think you would stop?" and "I wonder if you can stop" are real questions.
            r"|(?:i (?:(?:am|was) )?(?:just )?wonder(?:ing|ed)? (?:if|whether)|do you think) you "
            r"(?:could|(?:can|would|might)(?= show| list| tell| give me))"
            r"|would it be (?:possible|too much trouble) for you to|(?:can|could|may|might) i (?:trouble|ask"
            r"|get) you to"
            r"|(?:could|would|will) you be (?:so (?:kind|good) as|(?:kind|good) enough|able) to",
            "could you ",
        ),
        (
            rf"(?:i|we) would be {_PLEASED} for|(?:can|could|may|might) i (?:trouble|bother|ask) you for",
            "i would like ",
        ),
        (
            rf"(?:(?:i|we) would be {_PLEASED}|{_WELCOME}|(?:would it be|is it) possible|i (?:am"
            rf"|was) hoping) to(?= {_LEARN})",
            "i would like to ",
        ),
        (
            r"(?:(?:can|could|may|might) i (?:ask|inquire|enquire)|help me (?:to )?(?:understand|see|figure out"
            r"|work out)"
            r"|shed (?:some |any )?light on|i (?:do|can) not (?:understand|get|figure out|work out)(?= why ))"
            r"(?= (?:why|what|which|how|whether|if) )",
            "tell me ",
        ),
    ]
]
_TAG = re.compile(r"(?:will|would|can|could) you")

_WH = r"(?:what|which|who|why|how|where|when)"
_AUXILIARY = r"(?:is|are|was|were|am|do|does|did|has|have|can|could|would|will|should|shall|may)"
_ASKS = rf"(?:{_WH}|{_AUXILIARY}|any|anything|{any_of('verb')})"
_BREAK = re.compile(
    r"((?: [.,;:!?+])+(?= |$)"
    rf"| (?:and then|and also|oh and|and|then|also|plus|but|or(?= \w+ \w))(?= (?:please |also )?{_ASKS} )"
    r"| (?:and|but|so)(?= (?:(?:i|we|am|are|was|would|just|now|really) )*(?:need|want|wanted|like to|love to|curious"
    r"|wondering) )"
    rf"| (?:because|so that|so(?= (?:i|we|just|please|{_ASKS}) )|since(?= i | we | it )|as(?= i | we | it )))"
)
_RUN_ON = re.compile(
    rf"(?<!know)(?<!wonder)(?<!wondering)(?<!curious)(?<!see)(?<!forgot)(?<!forget)(?<!remember)(?<!sure)"
    rf"(?<!idea) (?={_WH} {_AUXILIARY} |how (?:much|many) |c(?:an|ould) you )"
    r"|(?:(?<=caught)|(?<=stuck)|(?<=trapped)|(?<=smoking)|(?<=on fire)|(?<=hurt)|(?<=falling)) (?=stop |halt |estop)"
)
_WISH = re.compile(
    r"(?:i|we)(?: am| are| was| were| would| will| just| really| still| also)* "
    r"(?:(?:need|want|wanted|like|love|hoping|trying|have) (?:you )?to "
    r"(?:see|know|check|view|look|get an?|have a|take a|find out|hear|learn|watch|go over|go through|be shown|review"
    r"|browse|scroll|skim|read|understand|start|cancel|stop)"
    r"|(?:need|want|like|love|appreciate|could use) (?:you|an?|the|some|help|to be)"
    r"|wonder|wondering|curious|looking for|interested in)\b"
    r"|(?:need|want|wanted|(?:am |was )?(?:wondering|curious)|looking for|time to|mind|got any(?:thing)?|you got"
    r"|we got|you able|let us|let me)\b"
)
_SUBJECT = re.compile(
    r"(?:i|we|you|he|she|they|it|there|someone|somebody|something|nobody|nothing|people|everyone"
    r"|(?:that|this) (?:is|was|looks|seems|does|did|has|will|one))\b"
)
_FINITE = re.compile(
    r"(?<! we)(?<! i)(?<! you)(?<! that)(?<! which) "
    r"(?:is|are|was|were|has|have|had|will|could be|does|did|keeps?|looks|seems?|wants|needs|says|went|came|broke"
    r"|fell|got|(?:sent|told|asked|gave|showed) (?:me|us))\b"
    r"|^(?:the|that|my|our|this) (?:(?!that|which|last|latest|recent)\w+ |(?:last|latest) \w+ )+\w+ed\b(?! episode"
    r"| run)"
    r"|^(?:logged|signed|sat|woke|walked|stepped|arrived|joined|started|kicked|ran|left|finished) (?:in|on|down|up"
    r"|out|off|an?|the|my)\b"
    r"|^(?:looks|seems|sounds|been|got|came|went|(?!pending|running|waiting|remaining|\w*thing)\w{2,}ing) "
    r"(?:like|to|up|out|back|in|into|a|an|the|my|our|some|away|home|off|on|for)\b"
)
_QUESTION = re.compile(
    r"(?!when (?:i|we|you|it|the)\b|have (?:been|to|not)\b|(?:do|can) not (?:know|remember|recall|see|tell|find)\b"
    rf"|(?:was|am) \w+ing\b){_ASKS}\b"
)
_NOUN_FIRST = re.compile(rf"{any_of('verb')} (?:of|is|was|has|are|went|looks|seems)\b")
_MOTIVE = re.compile(
    r"(?:(?:i|we) )?(?:need|want) (?:an?|some|something) (?:\w+ )*for (?:a|my|our|the) (?:\w+ )?"
    r"(?:demo|all hands|report|blog|paper|visitors?|investors?|team|meeting|talk|slides?|deck|boss|manager"
    r"|presentation|standup|review)\b"
    r"|(?:have|do|can) not (?:\w+ed|been|seen|know|remember|recall|see|tell|find)\b|not sure\b|no (?:idea|clue)\b"
    r"|(?:my )?first (?:day|time|week) (?:here|(?:with|on|using|at|in) (?:this|the|it|you|wakeline))\b"
    r"|need the (?:names?|ids?|list|numbers?|figures?)$"
    r"|(?:picked|chose|used|typed|sent|gave|set) (?:it )?the wrong \w+$"
    r"|another failure$|(?:brand )?new (?:here|around here|to)\b"
    r"|(?:slow|quiet|busy|long|rough|big) (?:day|morning|afternoon|evening|night|week)(?: here| today)?$"
    r"|(?:want|need|have|about|trying) to (?:head|leave|go|write|plan|make sure|wrap|finish)\b"
)
_CONTINUES = re.compile(rf"(?:or not|if any|if so|{any_of('noun_or_verb')}$)")


def split(text: str) -> list[Clause]:
    for pattern, plain in _PLAINER:
        text = pattern.sub(plain, text)
    parts = _BREAK.split(f" {text}")
    marks = ["", *(mark.strip() for mark in parts[1::2]), ""]
    clauses: list[Clause] = []
    for raw, before, after in zip(map(str.strip, parts[::2]), marks, marks[1:], strict=False):
        if not raw:
            continue
        clause = _clause(raw, before, after)
        if (run_on := _RUN_ON.search(raw)) and _clause(raw[: run_on.start()], before, "").kind is Kind.REMARK:
            clauses += [_clause(raw[: run_on.start()], before, ""), _clause(raw[run_on.end() :], "", after)]
        else:
            clauses.append(clause)
    return clauses


def trim(text: str) -> str:
    opening = _OPENING.match(text)
    assert opening is not None
    return _CLOSING.sub("", text[opening.end() :]).replace(" please ", " ")


def _clause(raw: str, before: str, after: str) -> Clause:
    text = trim(raw)
    if not text or _TAG.fullmatch(text):
        kind = Kind.CHATTER
    elif before and _CONTINUES.match(text):
        kind = Kind.FRAGMENT
    elif _MOTIVE.match(text):
        kind = Kind.REMARK
    elif (_QUESTION.match(text) and not _NOUN_FIRST.match(text)) or _WISH.match(text):
        kind = Kind.REQUEST
    elif _SUBJECT.match(text) or _FINITE.search(text):
        kind = Kind.REQUEST if "?" in after else Kind.REMARK
    else:
        kind = Kind.FRAGMENT
    return Clause(text, kind, raw, before, after)
