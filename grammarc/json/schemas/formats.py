"""The values of `format`, as patterns that match a whole string."""

from __future__ import annotations

_LEAP_YEAR = r"(\d\d(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)"
_DATE = (
    r"((\d{3}[1-9]|\d\d[1-9]0|\d[1-9]00|[1-9]000)-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)"
    rf"|(0[13578]|1[02])-31)|{_LEAP_YEAR}-02-29)"
)
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d"
_TIME = rf"{_CLOCK}:[0-5]\d(\.\d+)?([Zz]|[+-]{_CLOCK})"
_HOURS = r"T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S)"
_LABEL = r"[A-Za-z0-9]+(-+[A-Za-z0-9]+)*"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_BYTE = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"{_BYTE}(\.{_BYTE}){{3}}"
_GROUP = "[0-9A-Fa-f]{1,4}"
_SHORT_LABEL = "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_PERCENT = "%[0-9A-Fa-f]{2}"
_BEYOND_ASCII = r"\xa0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef\U00010000-\U000efffd"
_POINTER = "(/([^~/]|~[01])*)*"
_VARIABLE = rf"(\w|{_PERCENT})(\.?(\w|{_PERCENT}))*(:[1-9]\d{{0,3}}|\*)?"


def _ipv6() -> str:
    """RFC 3986, section 3.2.2: `::` stands for one group or more."""
    last_two = f"({_GROUP}:{_GROUP}|{_IPV4})"
    tails = [*(f"({_GROUP}:){{{count}}}{last_two}" for count in range(5, -1, -1)), _GROUP, ""]
    heads = ["", *(f"(({_GROUP}:){{0,{count}}}{_GROUP})?" for count in range(7))]
    shortened = (f"{head}::{tail}" for head, tail in zip(heads, tails, strict=True))
    return f"(({_GROUP}:){{6}}{last_two}|{'|'.join(shortened)})"


def _uri(more_letters: str, *, relative: bool) -> str:
    """RFC 3986. A host in brackets is checked only for its characters, as all of IPv6 would treble the states."""

    def character(more: str) -> str:
        return rf"([\w.~!$&'()*+,;={more}{more_letters}-]|{_PERCENT})"

    authority = rf"//({character(':')}*@)?({character('')}*|\[[0-9A-Fa-f.]*:[0-9A-Fa-f:.]+\])(:\d*)?"
    segments, ending = f"(/{character(':@')}*)*", rf"(\?{character(':@/?')}*)?(#{character(':@/?')}*)?"
    rooted = f"{authority}{segments}|/({character(':@')}+{segments})?"
    absolute = f"[A-Za-z][A-Za-z0-9+.-]*:({rooted}|{character(':@')}+{segments})?"
    return f"({absolute}|{rooted}|{character('@')}+{segments}|){ending}" if relative else absolute + ending


STRING_FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}[Tt]{_TIME}",
    "duration": rf"P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)({_HOURS})?|{_HOURS}|\d+W)",
    "email": rf"{_ATOM}(\.{_ATOM})*@{_LABEL}(\.{_LABEL})+",
    "hostname": rf"{_SHORT_LABEL}(\.{_SHORT_LABEL})*",
    "ipv4": _IPV4,
    "ipv6": _ipv6(),
    "uuid": r"[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}",
    "uri": _uri("", relative=False),
    "uri-reference": _uri("", relative=True),
    "iri": _uri(_BEYOND_ASCII, relative=False),
    "iri-reference": _uri(_BEYOND_ASCII, relative=True),
    "uri-template": rf"([^\x00-\x20\x7f\"%<>\\^`{{|}}]|{_PERCENT}|\{{[+#./;?&=,!@|]?{_VARIABLE}(,{_VARIABLE})*\}})*",
    "json-pointer": _POINTER,
    "relative-json-pointer": rf"(0|[1-9]\d*)(#|{_POINTER})",
}
ANY_TEXT = ("password", "binary", "path", "int32", "int64", "float", "double")
"""Any string fits these formats."""
REFUSED_FORMATS = ("regex", "idn-email", "idn-hostname")
"""The standard defines these, but no pattern of a workable size does."""

OF_PYDANTIC = "pydantic-"
"""The prefix that asks for a format as Pydantic checks it. It is refused unless `PYDANTIC_FORMATS` has it."""
_NAIVE_TIME = rf"{_CLOCK}(:[0-5]\d(\.\d+)?)?"
_ZONES = {"": f"([Zz]|[+-]{_CLOCK})?", "naive-": "", "aware-": f"([Zz]|[+-]{_CLOCK})"}
_SOME_DURATION = (  # with so few digits that no sum overflows
    r"-?P(?=.)(\d{1,5}Y)?(\d{1,7}M)?(\d{1,7}W)?(\d{1,8}D)?(T(?=.)(\d{1,5}H)?(\d{1,7}M)?(\d{1,9}(\.\d+)?S)?|)"
)
_HOST = rf"(([\w-]+\.)*([A-Za-z_]|\d+[A-WYZa-wyz_-])[\w-]*\.?|{_IPV4}|\[{_ipv6()}\])"  # a last number means IPv4
_PORT = r"(\d{0,4}|[0-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])"
_URL = (
    rf"(?!(?i:file):)[A-Za-z][A-Za-z0-9+.-]*://([\w.~!$&'()*+,;=:%-]*@)?{_HOST}(:{_PORT})?([/?#].*)?"
    rf"|(?i:file)://{_HOST}?(/.*)?|(?!(?i:https?|wss?|ftp|file):)[A-Za-z][A-Za-z0-9+.-]*:(/?[^/\s].*|/|///.*)?"
)
PYDANTIC_FORMATS = {
    **{f"{name}time": _NAIVE_TIME + zone for name, zone in _ZONES.items()},
    **{f"{name}date-time": f"{_DATE}[Tt ]{_NAIVE_TIME}{zone}" for name, zone in _ZONES.items()},
    **{f"uuid{version}": rf"(?=.{{14}}{version}.{{4}}[89ABab]){STRING_FORMATS['uuid']}" for version in range(1, 9)},
    "duration": _SOME_DURATION,
    "url": _URL,
    "ipvanyaddress": f"{_IPV4}|{_ipv6()}",
    "fraction": r"-?\d+(/0*[1-9]\d*|\.\d+)?",
    "base64": "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?",
}
