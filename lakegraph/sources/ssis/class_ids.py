"""Tells which of Microsoft's components an element is, by any release's name for it."""

import re
from xml.etree.ElementTree import Element

# Each kind's other names, and its GUIDs in the 2008 and 2012 releases, by their first group.
_ALIASES = {
    "oledbsource": "bcefe59b 165a526d",
    "oledbdestination": "5a0b62e8 4ada7eaa",
    "oledbcommand": "8e61c8f6 93ffec66",
    "excelsource": "a4b1e1c8 8c084929",
    "exceldestination": "c9269e28 1f5d5712",
    "flatfilesource": "5acd952a d23fd76b",
    "flatfiledestination": "d658c424 8da75fed",
    "rawsource": "51dc0b24 480c7d5a",
    "rawdestination": "485e7329 04762bb6",
    "sqlserverdestination": "e4b61516 f452eaf3",
    "recordsetdestination": "167af7e9 c457fd7e datareaderdestinationadapter",
    "adonetsource": "datareadersourceadapter",
    "odbcsource": "a77f5655 ssisodbcsrc",
    "odbcdestination": "074b8736 ssisodbcdst",
    "aggregate": "9abe8df3 5b201335",
    "conditionalsplit": "3ae878c6 7f88f654",
    "dataconversion": "bd06a22e 62b1106c dataconvert",
    "derivedcolumn": "2932025b 49928e82",
    "lookup": "27648839 671046b0",
    "multicast": "1aca4459 ec139fbc",
    "rowcount": "150e6007 e2697d8c",
    "unionall": "4d9f9b7c b594e9a8",
    "copycolumn": "copymap",
    "audit": "lineage",
    "cachetransform": "cache",
    "percentagesampling": "pctsampling",
    "balanceddatadistributor": "bdd",
}
_KINDS = {alias: kind for kind, aliases in _ALIASES.items() for alias in aliases.split()}
_NAME = re.compile(r"(?:microsoft|attunity|dtsadapter|dtstransform)\.(?:[\w.]*\.)?([a-z]\w*)[.\d]*")


def kind_of(component: Element) -> str:
    """Return a component's kind in lower case without spaces, or "" if it is not Microsoft's."""
    hosted = component.findtext("properties/property[@name='UserComponentTypeName']")
    name = (hosted or component.get("componentClassID", ""))[:300].partition(",")[0].strip().lower()
    if not name.startswith("{"):
        found = _NAME.fullmatch(name)
        return _KINDS.get(found[1], found[1]) if found else ""
    # Every release has new GUIDs, but the designer also writes "Merge Join;Microsoft Corporation".
    title, _, maker = component.get("contactInfo", "").lower().replace(" ", "").partition(";")
    return _KINDS.get(name[1:9]) or (title if maker.startswith("microsoft") else "")
