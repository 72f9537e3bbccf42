"""What one column header means."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

from pubbias_core.effect_sizes import RATIO_MEASURES

WordSet = frozenset[str]


def _words(text: str) -> WordSet:
    return frozenset(text.split())


@dataclass(frozen=True)
class Meaning:
    role: str | None = None
    arm: WordSet = frozenset()
    """For events, non_events, n, mean and sd: the words that name the arm."""
    measure: str | None = None
    logged: bool | None = None
    """Whether a ratio is given as its logarithm; None where the header does not say."""
    level: float | None = None
    """The confidence level; 0.95 for an interval that states none."""
    percent: bool = False
    rank: int = 0
    """Among columns with one role, those with the lowest rank are preferred."""


ARM_ROLES = ("events", "non_events", "n", "mean", "sd")
_CONTROL = _words(
    "control controls ctrl ctl ctr cntrl con cont comparator comparison comp placebo plac plc pbo pla sham "
    "usual standard soc tau reference ref unexposed untreated unvaccinated waitlist conventional cg"
)
_TREATED = _words("experimental exp expt intervention interv int treated exposed")
# These name the treated arm only when alone: "treatment B" or "vitamin E" may be either arm.
_TREATED_ALONE = _words("treatment treat trt tx active drug new therapy t e i")
_QUANTITIES = {
    "non_events": _words("nonevents alive"),
    "events": _words(
        "events event ev evt cases case deaths death died dead responders responder response responses "
        "successes success relapses relapse remissions cured improved mortality"
    ),
    "sd": _words("sd"),
    "mean": _words("mean means"),
    "n": _words(
        "n total totals tot patients participants subjects randomised randomized analysed analyzed size"
    ),
}
_LETTERS = {"e": "events", "r": "events", "x": "events", "m": "mean", "s": "sd"}
_ARM_FILLER = _words("group grp arm of in the number no num with %").union(*_QUANTITIES.values())
_MEASURES = {measure.lower(): measure for measure in (*RATIO_MEASURES, "RD", "MD", "SMD")}
_PRECISIONS = {
    "se": _words("se sei"),
    "variance": _words("variance var vi v"),
    "lower": _words("lower low lwr lo lb ll lcl lci l start"),
    "upper": _words("upper up upr high hi ub ul ucl uci u end"),
}
_EFFECT = _words("effect effects estimate est es coef coefficient beta ratio difference diff te yi theta")
_EFFECT_FILLER = _EFFECT.union(
    _MEASURES,
    *_PRECISIONS.values(),
    _words("ci log limit limits bound of the for size point observed treatment sampling value % and scale"),
    _words("adjusted adj crude unadjusted iv m h random fixed peto study"),
)
_NAMES_EFFECT = _EFFECT.union(_MEASURES)
_PHRASES = {
    r"odds ratios?|aor": "or ratio",
    r"risk ratios?|relative risks?": "rr",
    r"hazard ratios?|ahr": "hr",
    r"(incidence )?rate ratios?": "irr",
    r"risk diff(erence)?": "rd",
    r"(std|standardi[sz]ed) (mean diff(erence)?|diff(erence)? in means)": "smd",
    r"hedges( s)?( g)?|cohens?( s)? d": "smd",
    r"(weighted )?mean diff(erence)?|difference in means|wmd": "md",
    r"(standard|std|st) ?err(or)?s?|s e": "se",
    r"(standard|std|st) ?dev(iation)?s?|s d": "sd",
    r"confidence( intervals?)?|conf( int(erval)?)?|interval|c i|cl|cri": "ci",
    r"percent(age)?s?|pct": "%",
    r"(person|patient) ?(day|week|month)s?|py(r?s)?": "time",
    r"(tight|strict|intensive|rhythm|glyca?emic) control": r"\1",
    r"(non|not) ?exposed": "unexposed",
    r"(natural )?(logarithm|ln)": "log",
    r"(non?|without) ?(events?|cases|deaths?|responders)": "nonevents",
    r"(no|without) (treatment|intervention|therapy)|non treated|not treated": "untreated",
}
# What punctuation says, before it is dropped. readr marks repeated names with their position.
_MARKS = {r"\bse ?(²|\^ ?2)": "variance", r"\bno\. ": "number ", r"\.\.\.\d+$|[*†‡¹²³]": ""}
_TRANSFORMED = re.compile(
    r"log ?(10|2)(?!\d)|^1 ?[-−–] ?[orh]r\b|\b(risk|rr|hazard|odds) reduction", re.IGNORECASE
)
# The ends of a 95% interval. "Upper 97.5% CI" is instead the limit of a wider one.
_PERCENTILE = re.compile(
    r"(?:(?:ci|cri|lower|upper|q|x)[\W_]*)?(?:(2[.,]5)|97[.,]5)(?:th)?\W*(?:percentile)?", re.IGNORECASE
)
_ARM_SUFFIX = "t|c|e|i|trt|treat|treated|treatment|exp|int|ctrl|ctl|con|cont|control|placebo"
_QUANTITY_STEM = "events?|cases|deaths?|nodeaths?|mean|sd|total|n"
_GLUED = (
    re.compile(rf"({_QUANTITY_STEM}|[rxm])({_ARM_SUFFIX})"),
    re.compile(rf"({_ARM_SUFFIX})(events?|cases|deaths?|nodeaths?|mean|sd|total)|([tc])(n)"),
    re.compile(r"(se|var|v)?(log|ln)?(or|rr|hr|irr|rd|md|smd)(se|lci|uci|lower|upper)?"),
    re.compile(r"(ci)(lower|upper|low|high|lb|ub|l|u)|(lower|upper)(ci|cl|limit)|(effect|sample)(size)"),
)


def _arm(role: str, arm: str) -> Meaning:
    return Meaning(role, _words(arm))


# Names that programs give their columns: metafor, meta, Stata, RevMan and the textbooks that use them.
_KNOWN = {
    name: meaning
    for names, meaning in {
        "ee et ai tpos": _arm("events", "treated"),
        "ec cpos": _arm("events", "control"),
        "bi tneg": _arm("non_events", "treated"),
        "di cneg": _arm("non_events", "control"),
        "n1i": _arm("n", "treated"),
        "n2i": _arm("n", "control"),
        "m1i": _arm("mean", "treated"),
        "m2i": _arm("mean", "control"),
        "sd1i": _arm("sd", "treated"),
        "sd2i sc": _arm("sd", "control"),
        "ni metastudysize": Meaning("n"),
        "yi te metaes givmean": Meaning("effect", logged=True),
        "lor": Meaning("effect", measure="OR", logged=True),
        "vg vd varg vard": Meaning("variance"),
        "y g d fisherz fishersz": Meaning("effect", rank=1),
        "sete metase sees givse seg sed selor": Meaning("se"),
        "metacil": Meaning("lower", logged=True),
        "metaciu": Meaning("upper", logged=True),
        "oe": Meaning("o_minus_e"),
        "study studies studyname studylabel studlab slab studyorsubgroup metastudylabel": Meaning("study"),
        "trial trials trialname author authors firstauthor authoryear studyid": Meaning("study"),
        "name label reference ref citation source paper publication acronym": Meaning("study", rank=2),
        "id trialid": Meaning("study", rank=3),
        "year studyyear yearofstudy publicationyear": Meaning("year"),
        "outcome outcomes outcomename endpoint analysisname": Meaning("outcome"),
        "comparison comparisonname": Meaning("comparison"),
        "subgroup subgroupname": Meaning("subgroup"),
        "cilevel conflevel confidencelevel": Meaning("level"),
        "measure effectmeasure sm": Meaning("measure"),
    }.items()
    for name in names.split()
}


def compact(header: str) -> str:
    """Return a name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header).casefold())


def side(arm: WordSet) -> str | None:
    """Return "t" or "c" when the words plainly name the treated or the control arm."""
    if arm & _CONTROL or arm == {"c"}:
        return "c"
    return "t" if arm & _TREATED or (arm and arm <= _TREATED_ALONE) else None


@lru_cache(maxsize=1024)
def interpret(header: str) -> Meaning:
    """Return what a header names.

    >>> interpret("Log odds ratio").measure, interpret("event.e").role
    ('OR', 'events')
    """
    header = header.strip()[:200]
    for pattern, replacement in _MARKS.items():
        header = re.sub(pattern, replacement, header, flags=re.IGNORECASE)
    if _TRANSFORMED.search(header):
        return Meaning()
    if percentile := _PERCENTILE.fullmatch(header):
        return Meaning("lower" if percentile[1] else "upper")
    if (known := _KNOWN.get(compact(header))) is not None:
        return known
    stated = re.search(r"(?<![\d.])(80|9\d(?:\.\d)?)(?: ?%|(?![\d.]*\d))", header)
    is_level = stated is not None and ("%" in stated[0] or stated[1] in ("90", "95", "99"))
    words = _split(header.replace(stated[0], " ") if stated and is_level else header)
    level = float(stated[1]) / 100 if stated and is_level else 0.95 if "ci" in words else None
    bracketless = _split(re.sub(r"\(.*?\)|\[.*?\]|\d\d(?:\.\d)? ?%?", " ", header))
    # In capitals among other words these are measures, unless they are averaged, as a heart rate is.
    if re.search(r"\b(OR|RR|HR)\b", header) and not header.isupper() and not {"mean", "sd"} & set(words):
        words.append("ratio")
    meaning = _arm_meaning(words) or _effect_meaning(words, bracketless, level)
    if meaning is None and set(words) & {"study", "trial", "author", "authors"}:
        named = set(words) <= _words("study trial author authors first name id year and label acronym ref s")
        return Meaning("study", rank=1) if named else Meaning()
    # An unknown header keeps its level, in case the user gives it a role.
    return replace(meaning, percent="%" in words) if meaning else Meaning(level=level)


def arm_words(text: str) -> WordSet:
    """Return the words of a heading that could name an arm."""
    return frozenset(_split(text[:200])) - _ARM_FILLER


def _split(header: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", header)).casefold()
    words: list[str] = []
    for word in re.findall(r"[^\W\d_]+|\d+|%", spaced):
        # "me" and "mc" are means, but "mi" and "ni" are no arms.
        glued = (
            None
            if word in ("mi", "ni", "ri", "xi")
            else next(filter(None, (p.fullmatch(word) for p in _GLUED)), None)
        )
        words += filter(None, glued.groups()) if glued else [word]
    text = " ".join(words)
    for pattern, replacement in _PHRASES.items():
        text = re.sub(rf"\b(?:{pattern})\b", replacement, text)
    return text.split()


def _arm_meaning(words: list[str]) -> Meaning | None:
    found = set(words)
    if found & {"ci", "se", "weight", "rate", "ratio", "effect", "md", "smd", "time", "years"}:
        return None
    if "%" in found and not found & {"n", "no", "mean", "sd"}:
        return None
    for role, names in _QUANTITIES.items():
        if found & names:
            return Meaning(role, frozenset(found - _ARM_FILLER - {"sample"}))
    arm = frozenset(found - _ARM_FILLER)
    if {"number", "in"} <= found and arm and arm <= _CONTROL | _TREATED | _TREATED_ALONE:
        return Meaning("n", arm)
    if len(words) == 2 and words[0] in _LETTERS and (words[1].isdigit() or side(frozenset(words[1:]))):
        return Meaning(_LETTERS[words[0]], frozenset(words[1:]))
    return None


def _effect_meaning(words: list[str], bracketless: list[str], level: float | None) -> Meaning | None:
    found = set(words)
    if found & {"p", "pvalue", "pval", "weight", "z"}:
        return None
    # "Treatment SE" is one arm's, unlike "SE of treatment effect".
    plain = set(bracketless) <= _EFFECT_FILLER and ("treatment" not in found or bool(found & _NAMES_EFFECT))
    # "or" is also an English word.
    named = [
        word
        for word in words
        if word in _MEASURES and (word != "or" or plain or words[0] == "or" or "ratio" in found)
    ]
    measure = _MEASURES[named[0]] if named else None
    if not (plain or measure):
        return None
    logged = True if "log" in found else False if measure in RATIO_MEASURES or "ratio" in found else None
    meaning = Meaning("effect", measure=measure, logged=logged, level=level)
    roles = [role for role, names in _PRECISIONS.items() if names & set(bracketless)]
    if roles == ["lower", "upper"]:
        return replace(
            meaning, role="effect" if measure or found & _EFFECT else "interval", level=level or 0.95
        )
    if roles and (plain or not found & {"l", "u", "v", "up", "low", "high", "start", "end"}):
        return replace(meaning, role=roles[0])
    if measure or found & _EFFECT or "log" in found:
        return meaning
    return replace(meaning, role="interval") if level else None
