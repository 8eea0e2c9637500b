"""A place/transition net as a Promela model that has the same states and edges."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def count(element: ElementTree.Element, label: str, default: int) -> int:
    return int(element.findtext(f"{{*}}{label}/{{*}}text", str(default)))


def model(pnml: Path, bounds: list[int]) -> str:
    """Each place gets just the bits that its bound needs, which spin could not know itself."""
    root = ElementTree.parse(pnml).getroot()
    places = {it.attrib["id"]: it for it in root.iterfind(".//{*}place")}
    names = {place: f"p{number}" for number, place in enumerate(places)}
    transitions: dict[str, tuple[Counter[str], Counter[str]]] = {
        it.attrib["id"]: (Counter(), Counter()) for it in root.iterfind(".//{*}transition")
    }
    for arc in root.iterfind(".//{*}arc"):
        source, target = arc.attrib["source"], arc.attrib["target"]
        if source in places:
            transitions[target][0][names[source]] += count(arc, "inscription", 1)
        else:
            transitions[source][1][names[target]] += count(arc, "inscription", 1)
    lines = [
        f"unsigned {names[place]} : {bound.bit_length() or 1} = {count(it, 'initialMarking', 0)};"
        for (place, it), bound in zip(places.items(), bounds, strict=True)
    ]
    lines.append("active proctype net() { end: do")
    for takes, puts in transitions.values():
        guard = " && ".join(f"{place} >= {weight}" for place, weight in takes.items()) or "true"
        puts.subtract(takes)
        changes = "".join(f"; {place} = {place} + ({by})" for place, by in puts.items() if by)
        lines.append(f":: d_step {{ {guard}{changes} }}")
    return "\n".join([*lines, "od }", ""])
