"""The benchmark's results files: a line about the card, then an operation, shape, contender and figure in each."""

from collections import defaultdict
from pathlib import Path


class Times(dict[str, float]):
    """Each contender's figure on one shape."""

    @property
    def peers(self) -> list[str]:
        return [who for who in self if who != "floor" and not who.startswith("cumat")]

    @property
    def best_peer(self) -> str:
        return min(self.peers, key=self.__getitem__)

    @property
    def peer(self) -> float:
        return self[self.best_peer]

    def speed_up(self, ours: str = "cumat") -> float:
        return self.peer / self[ours]


class Results:
    def __init__(self, *paths: Path) -> None:
        self._times: dict[tuple[str, str], Times] = defaultdict(Times)
        for path in paths:
            for line in path.read_text().splitlines()[1:]:
                op, shape, who, figure = line.split("\t")
                self._times[op, shape][who] = float(figure)

    def at(self, op: str, shape: str) -> Times:
        return self.of(op)[shape]

    def of(self, op: str, *prefixes: str) -> dict[str, Times]:
        """The operation's shapes that start with a prefix, prefix by prefix and otherwise in the file's order."""
        return {
            shape: times
            for prefix in prefixes or ("",)
            for (its_op, shape), times in self._times.items()
            if its_op == op and shape.startswith(prefix)
        }

    def contested(self, op: str) -> dict[str, Times]:
        """The operation's shapes on which a peer has been timed too."""
        return {shape: times for shape, times in self.of(op).items() if times.peers}
