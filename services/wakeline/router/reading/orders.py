"""The grammar of stopping, cancelling and starting a drive."""

import re

from wakeline.domain.episode.events import Status
from wakeline.intents import LAST, Ask
from wakeline.router.reading.commands import Command
from wakeline.router.reading.filters import EPISODE_ID, SCENE, scene_named
from wakeline.router.reading.words import LEXICON

_NOW = (
    r"(?: (?:,|!|now|right now|right away|immediately|at once|(?:right )?this (?:instant|second|minute)"
    r"|already|asap|quick|fast))*"
)
_ALL = (
    r"(?:(?:all|every|both|any)(?: of)? )?(?:the |that |this |those |these |your |our |my )?(?:damn |bloody |whole )?"
)
_MACHINE = (
    r"(?:(?:left|right|real|sim|simulated|physical|robot|robotic|panda|moving) )?"
    r"(?:robots?|arms?|motors?|machines?|manipulators?|grippers?|hardware|panda|cell|rig|actuators?|joints?|servos?"
    r"|(?:arm|robot|sim)-?\d+|ROBOT)(?: ROBOT)?"
)
_MOTION = rf"(?:(?:robot |arm )?(?:motion|motions|movement|movements|moving)(?: (?:on|of) {_ALL}{_MACHINE})?)"
_TARGET = rf"(?:{_ALL}(?:{_MACHINE}|{_MOTION})|everything(?: that (?:moves|is moving))?|it all|all)"
_BUTTON = r"(?:estop|emergency (?:stop|halt|brake|shutdown|shutoff)|kill ?switch|panic button|(?:big )?red button)"
_HALT = (
    rf"(?:stop|halt|freeze|estop|emergency (?:stop|halt)|hard stop)(?: (?:{_TARGET}|it|that|this))?"
    r"(?: (?:from )?moving| dead| right there| there| in place| where (?:it is|they are|you are)"
    r"| in (?:it is|their) tracks)?"
    rf"|(?:(?:hit|press|push|trigger|engage|activate|slam|smash|pull|punch|do|issue|send|use|throw|fire|initiate"
    rf"|execute|perform|mash|trip|i need|we need|need|i want) )?(?:on )?(?:the |an? |that )?{_BUTTON}(?: button)?"
    rf"(?: (?:on |for )?{_TARGET})?"
    rf"|(?:kill|cut|cease|abort|shut down|shut off|power down|power off|immobili[sz]e) {_ALL}(?:{_MACHINE}|{_MOTION})"
    rf"|(?:kill|cut) (?:the |all )?power(?: to {_TARGET})?|(?:shut|power) {_TARGET} (?:down|off)"
    rf"|bring {_TARGET} to (?:a|an) (?:immediate |complete |full |dead )?(?:stop|halt|standstill)"
    rf"|(?:{_TARGET}|full|everybody|everyone) (?:stop|halt|freeze)|make (?:it|them|{_TARGET}) stop(?: moving)?"
    rf"|{_TARGET} (?:needs?|has|have) to stop(?: moving)?|{_TARGET} must stop"
    rf"|(?:i|we) need {_TARGET} (?:stopped|halted|to stop)"
    rf"|hold still|(?:hit|slam|slam on) the brakes(?: on {_TARGET})?|abort|(?:kill|abort) everything"
)
_DANGER = (
    r"(?: before (?:it|they|someone|somebody|something|anyone) (?:hits?|breaks?|crash\w*|gets?|collides?|hurts?"
    r"|damages?|knocks?|drops?|falls?|smash\w*)(?: \w+){0,3}"
    r"| (?:it|someone|somebody|there|the arm|the robot) is (?:going to|about to|in|a|an|too"
    r"|\w+ing)(?P<why>(?: \w+){0,5}))?"
)
_STOP = re.compile(rf"(?:emergency )?(?:{_HALT}){_NOW}{_DANGER}")
_STOPS = re.compile(r" [.,;!](?: [.,;!])* | and ")
_REPEATED = re.compile(r"\b(\w+(?: \w+)??)(?: \1\b)+")
_STOP_IT = re.compile(rf"(?:(?:stop|halt|end|scrap|ditch|axe) (?:it|that|this)|make it stop){_NOW}")
_MENTIONS_MOTION = re.compile(rf"\b(?:{_MACHINE}|moving|hit\w*|crash\w*|collid\w+|collision|table|cube|smok\w+)\b")
_URGING = re.compile(
    r"now|right now|immediately|at once|please|everything|all of them|all (?:robots|arms)|abort|do not move"
)


def stop(command: Command) -> Ask | None:
    named = {word for word in command.text.split() if command.names.spelled.get(word) in command.names.robots}
    text = " ".join("ROBOT" if word in named else word for word in command.text.split())
    # "Let's stop" ends a conversation as often as a motion.
    if text in ("stop", "stop there", "stop now") and re.match(
        r"let|time|it is|(?:i|we|\w+ we)(?!.*you)", command.opening
    ):
        return None
    # "The episode is stuck, stop it" is a cancellation, and "my phone keeps ringing, stop it" is neither.
    if _STOP_IT.fullmatch(text) and not _MENTIONS_MOTION.search(command.context) and _names_a_thing(command.context):
        return None
    parts = _STOPS.split(_REPEATED.sub(r"\1", text))
    orders = [_STOP.fullmatch(part) for part in parts]
    if not any(orders) or not all(order or _URGING.fullmatch(part) for order, part in zip(orders, parts, strict=True)):
        return None
    if any(not LEXICON["hedge"].isdisjoint((order["why"] or "").split()) for order in orders if order):
        return None
    # Where it is unclear which robot is meant, stopping too many is the safe mistake.
    only_one = len(named) == 1 and not re.search(r"\b(?:all|every\w*|both|and)\b", text)
    return Ask(command.message, robot=command.names.spelled[named.pop()] if only_one else None)


_DRIVE = (
    r"(?:(?:sim2real |training )*drive|sim2real(?: training)?(?: loop| run| job| pipeline| cycle)?"
    r"|training (?:run|loop|job))"
)
_WHICH = (
    r"(?:(?:the|that|this|my|our) )?(?:(?:last|latest|newest|previous|most recent|current|currently|running|active"
    r"|ongoing"
    r"|in progress|in flight|stuck|waiting|paused|whole|damn) )*"
)
_WORK = (
    rf"(?P<work>(?:episode |run )?(?P<id>{EPISODE_ID})|{_WHICH}(?:(?P<scene>{SCENE}) )?"
    rf"(?:(?P<drive>{_DRIVE}(?: dr_\w+)?|dr_\w+)|episode|run|rollout|task|job|attempt)"
    r"|the (?:last |latest |current |running |(?=one (?:that|which|i) ))one|what(?:ever)?(?= is ))"
    r"(?: (?:that |which )?(?:is (?:currently |still )?(?:running|going|in progress|active|underway|in flight|stuck"
    r"|waiting|paused)"
    r"|(?P<mine>i) (?:just )?(?:started|launched|kicked off|queued|began|submitted)"
    r"|we (?:just )?(?:started|launched|kicked off))"
    r"| in progress| underway| in flight| running)?"
)
_CANCEL = re.compile(
    r"(?:cancel|abort|kill|terminate|end|stop|halt|scrap|ditch|abandon|axe|nuke|nix|quit(?! my)|discontinue|call off"
    r"|shut down"
    r"|kill off|get rid of|bail on|bail out of|give up on|pull the plug on|put an end to|put a stop to|drop|scratch"
    r"|bin|junk"
    r"|wind down)"
    rf" {_WORK}(?: early| here)?{_NOW}"
)
_CANCEL_SPLIT = re.compile(
    rf"(?:call|shut|i want|i need|i would like) {_WORK} (?:off|down|cancelled|aborted|stopped){_NOW}"
)
_CANCEL_IT = re.compile(
    rf"(?:(?:cancel|abort)(?: it| that| this)?(?: one)?|(?:kill|terminate) it|call it off|pull the plug on it){_NOW}"
)
_MENTIONS_WORK = re.compile(rf"\b(?:{EPISODE_ID}|episode|run|rollout|task|job|drive|sim2real)\b")


def cancel(command: Command) -> Ask | None:
    if match := _CANCEL.fullmatch(command.text) or _CANCEL_SPLIT.fullmatch(command.text):
        last = re.search(r"\b(?:last|latest|newest|previous|most recent|just)\b", command.text)
        return Ask(
            command.message,
            episode=match["id"] or (LAST if last else _mentioned(command.context)),
            statuses=(Status.WAITING,) if re.search(r"\b(?:waiting|paused)\b", command.text) else (),
            mine=bool(match["mine"]) or match["work"].startswith("my "),
            scene=scene_named(match["scene"]) if match["scene"] else None,
            drive=bool(match["drive"]),
        )
    about_work = _MENTIONS_WORK.search(command.context)
    if not (
        _CANCEL_IT.fullmatch(_REPEATED.sub(r"\1", command.text)) or (about_work and _STOP_IT.fullmatch(command.text))
    ):
        return None
    # "My gym plan is too dear, cancel it" is about something else.
    if _names_a_thing(command.context) and not about_work:
        return None
    if len(set(re.findall(EPISODE_ID, command.context))) > 1:
        return None
    scene = re.search(rf"\b({SCENE}) (?:episode|run|rollout|task|job)\b", command.context)
    return Ask(
        command.message,
        episode=_mentioned(command.context) or (LAST if re.search(r"\b(?:last|latest)\b", command.context) else None),
        scene=scene_named(scene[1]) if scene else None,
        drive=bool(re.search(r"\b(?:drive|sim2real)\b", command.context)),
    )


def _names_a_thing(context: str) -> bool:
    context = re.sub(r"\b(?:my (?:mind|mistake|bad)|a mistake|the wrong \w+)", "", context)
    return bool(re.search(r"\b(?:my|the|our|an?)\b", context) or _MENTIONS_WORK.search(context))


def _mentioned(context: str) -> str | None:
    ids = set(re.findall(EPISODE_ID, context))
    return ids.pop() if len(ids) == 1 else None


_START_DRIVE = re.compile(
    r"(?:(?:start|launch|begin|run|queue|create|initiate|trigger|submit|open|do|kick|spin|fire|set|get|give me|boot"
    r"|crank|commence|request|make|try|i want|i need|we need|i would like)(?: up| off)?(?: me| us)? "
    r"(?:(?:an?|another|the|one more|one|new|fresh|quick) )*|new |(?:time for )?another )"
    rf"(?:{SCENE} )?{_DRIVE}(?P<terms>(?: \S+)*)"
    rf"|(?:train|improve|retrain) (?:an? |the |our )?(?:new )?(?:{SCENE} )?(?:policy |task )?(?:for {SCENE} )?"
    rf"(?:with|using|via|through|in) (?:an? |the )?{_DRIVE}(?P<more>(?: \S+)*)"
)
_NUMBER = re.compile(r"[\d.]+|[,:%=]")


def start_drive(command: Command) -> Ask | None:
    if command.regretted or not (match := _START_DRIVE.fullmatch(command.text)):
        return None
    terms = (match["terms"] or match["more"] or "").split()
    if command.text.startswith(("get the", "give me the", "open the", "i want the", "i need the", "i would like the")):
        return None if {"going", "started", "rolling"}.isdisjoint(terms) else Ask(command.message, drive=True)
    if re.search(r"\b(?:in|at|after) \S+$", " ".join(terms)) and not re.search(r"[.%]|sim|iter", " ".join(terms[-2:])):
        return None
    known = all(word in LEXICON["drive_term"] or _NUMBER.fullmatch(word) or re.fullmatch(SCENE, word) for word in terms)
    return Ask(command.message, drive=True) if known else None
