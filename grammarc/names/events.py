"""Where each rule began and ended, in a derivation that keeps to the roles."""

from __future__ import annotations

from grammarc.names.automaton import Automaton
from grammarc.names.reader import Reader, Trail
from grammarc.names.sets import Symbols
from grammarc.parsing.events import Event
from grammarc.spec import tree


def events_of(reader: Reader, symbols: Symbols) -> list[Event]:
    """`symbols` must be valid."""
    *_, last = Automaton(reader, with_trail=True).path(symbols)
    memory = last.accepting[0].memory
    backwards, waiting = list[Event](), list[Trail | Event | None]([memory and memory.trail])
    while waiting:
        match waiting.pop():
            case Event() as event:
                backwards.append(event)
            case Trail(before=before, last=(rule, start, end, inside)):
                node = tree.Ref(reader.rules.names[rule])
                waiting += [before, Event(True, start, node), inside, Event(False, end, node)]
    return backwards[::-1]
