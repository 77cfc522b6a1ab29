"""Cuts a well-formed document down to what its failure needs, and masks what is left."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from functools import partial

from kit.support import masks
from kit.support.masks import MASK, TOKEN
from kit.support.symptoms import RawLocation
from kit.support.tree import Node
from kit.support.trial import Trial, needed

_SMALL_BYTES = 2048
_LONG_LIST = 200
_MAX_FILLERS = 1000
_MAX_TOKENS = 48
_MAX_NUMBERS = 4
"""Enough for a format's version, and too few for a date with its time."""
_ANY_DATE, _ANY_LICENSE = "2000-01-01T00:00:00Z", "MIT"


def skeleton(root: Node, trial: Trial) -> bytes | None:
    """None if the tree does not show the symptom, or stops showing it once masked. It is changed in place."""
    return _Reduction(root, trial).run()


class _Reduction:
    def __init__(self, root: Node, trial: Trial) -> None:
        self.root = root
        self.trial = trial
        self.path = masks.tokens_of(trial.original.spot.pointer or "")
        self.siblings: dict[Node, list[Node]] = {}
        """The children that each node had at first."""
        self.pointer: str | None = None
        """Once set, the symptom must stay at exactly this place."""

    def run(self) -> bytes | None:
        if not (self._focus() or self._holds()):
            return None
        for part in self.root.children if len(self.root.children) <= _LONG_LIST else ():
            if len(part.children) > _LONG_LIST:  # First, as every check costs by the size of what is left.
                self._thin_out(part)
        self._prune(self.root)
        self._prune(self.root)  # What was needed by a part that has gone since.
        fillers = self._add_fillers()
        if not self._mask(fillers):
            return None
        self._restore_positions(fillers)
        return self._written()

    def _written(self) -> bytes:
        return masks.as_bytes(self.root.write() + "\n")

    def _spot(self) -> RawLocation | None:
        return self.trial.spot(self._written())

    def _holds(self) -> bool:
        spot = self._spot()
        return spot is not None and self.pointer in (None, spot.pointer)

    def _holds_with(self, parent: Node, children: list[Node]) -> bool:
        parent.children = children
        return self._holds()

    def _focus(self) -> bool:
        """A guess that saves most of the work on a large document: drop what is large and off the fault's path."""
        node = self.root
        for token in self.path:
            next_node = node.child(token)
            if next_node is None or next_node not in node.children:
                break
            self.siblings[node] = node.children
            node.children = [c for c in node.children if c is next_node or (c.name and c.size < _SMALL_BYTES)]
            node = next_node
        if self.siblings and self._holds():
            return True
        for parent, children in self.siblings.items():
            parent.children = children
        return False

    def _prune(self, top: Node) -> None:
        pending = deque([top])
        while pending:
            node = pending.popleft()
            self._thin_out(node)
            pending += node.children

    def _thin_out(self, node: Node) -> None:
        self.siblings.setdefault(node, node.children)
        node.children = needed(node.children, partial(self._holds_with, node))

    def _add_fillers(self) -> dict[Node, int]:
        """Put one sound entry before each that had some. Gives how many entries each filler stands for."""
        fillers, spot = {}, self._spot()
        for parent in list(self.root.walk()):
            for child in parent.children:
                siblings = self.siblings[parent]
                earlier = [other for other in siblings[: siblings.index(child)] if other.name == child.name]
                if not 0 < len(earlier) <= _MAX_FILLERS or earlier[0] in parent.children:
                    continue
                before, position = parent.children, parent.children.index(child)
                parent.children = [*before[:position], earlier[0], *before[position:]]
                moved = self._spot()
                if moved is None or spot is None or moved.pointer == spot.pointer:
                    parent.children = before
                    continue
                spot, self.pointer = moved, moved.pointer
                self._prune(earlier[0])
                fillers[earlier[0]] = len(earlier)
        self.pointer = None
        return fillers

    def _restore_positions(self, fillers: dict[Node, int]) -> None:
        """Repeat the fillers until the fault lies where it lay. If that fails, prune them away."""
        words = self.trial.words
        wanted = masks.place(self.trial.original.spot.pointer or "", words)
        for is_numbered in (False, True) if fillers else ():
            for filler, count in fillers.items():
                filler.repeat, filler.is_numbered = count, is_numbered and count > 1
            if (spot := self._spot()) and masks.place(spot.pointer or "", words) == wanted:
                return
        self.pointer = None
        for filler in fillers:
            filler.repeat, filler.is_numbered = 1, False
        if fillers:
            self._prune(self.root)

    def _mask(self, fillers: Collection[Node]) -> bool:
        """Equal texts get equal masks, since one may refer to the other."""
        uses: defaultdict[tuple[str, bool], list[tuple[Node, str]]] = defaultdict(list)
        for node in self.root.walk():
            if node.name is not None and not self.trial.words.has_name(node.name):
                uses[node.name, True].append((node, "name"))
            if node.text is not None:
                uses[node.text, node.is_quoted].append((node, "text"))
        at_fault = self._values_at_fault(fillers)
        keys = {use for use, places in uses.items() if any(part == "name" for _, part in places)}
        for number, (text, is_quoted) in enumerate(sorted(uses, key=lambda use: use not in keys), 1):
            if self.pointer is None and (text, is_quoted) not in keys and (spot := self._spot()):
                self.pointer = spot.pointer  # The keys are masked, and a mask must not now make a filler the fault.
            places = uses[text, is_quoted]
            holds = partial(self._holds_as, places)
            keep_shape = any(node in at_fault and part == "text" for node, part in places)
            candidates = self._texts(text, number, keep_shape, holds) if is_quoted else _literals(text)
            if not any(map(holds, candidates)):
                return False
        return True

    def _values_at_fault(self, fillers: Collection[Node]) -> set[Node]:
        """Where it is the form of a text that is wrong."""
        if not (self.trial.original.symptom.problem or "").endswith("_invalid"):
            return set()
        field = next((token for token in reversed(self.path) if not token.isdecimal()), "").removeprefix("@")
        named = {leaf for node in self.root.walk() if node.name == field for leaf in node.walk()}
        return named.difference(*(filler.walk() for filler in fillers))

    def _holds_as(self, places: list[tuple[Node, str]], text: str) -> bool:
        for node, part in places:
            setattr(node, part, text)
        return self._holds()

    def _texts(self, text: str, number: int, keep_shape: bool, holds: Callable[[str], bool]) -> Iterator[str]:
        """Stand-ins for a text, from the one that tells least. A value at fault shows how it is punctuated."""
        words, tokens = self.trial.words, TOKEN.findall(text[:1000])[:_MAX_TOKENS]
        shape = [masks.masked_token(token) for token in tokens]

        def keeping(kept: list[int]) -> str:
            return "".join(token if index in kept else shape[index] for index, token in enumerate(tokens))

        def fewest(words_kept: list[int], numbers_kept: list[int]) -> Iterator[str]:
            if holds(keeping(words_kept + numbers_kept)):
                yield keeping(needed(words_kept, lambda kept: holds(keeping(kept + numbers_kept))) + numbers_kept)

        yield from [keeping([]), MASK] if keep_shape else [MASK, keeping([])]
        known = [index for index, token in enumerate(tokens) if words.has_word(token) and not token.isdigit()]
        numbers = [index for index, token in enumerate(tokens) if masks.is_small_number(token)]
        if known:
            yield from fewest(known, [])
        if 0 < len(numbers) <= _MAX_NUMBERS:
            yield from fewest(known, numbers)
        yield from (f"{MASK}{number}", str(number), _ANY_DATE, _ANY_LICENSE, "0" * min(len(text), 128), "")
        if words.has_name(text):
            yield text


def _literals(text: str) -> list[str]:
    if text == "null":
        return [text]
    if text in ("true", "false"):
        return ["false", "true"]
    return ["0", *([text] if masks.is_small_number(text) else []), "1", "-1", "0.5", "1e999", "1" + "0" * 40]
