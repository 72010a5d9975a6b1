"""The JSON body of /predict, parsed without holding up other requests."""

import re

from gdaserve.api.json_text import parse, parse_object, read_in_pieces
from gdaserve.errors import InputError, MalformedError
from gdaserve.operations.instances import InstanceReader
from gdaserve.operations.predict import Instances

SPLIT_FROM = 4096


def _find_rows(text: bytes) -> tuple[int, int] | None:
    """Where the items of `instances` lie, if the text is well formed and has some."""
    import msgspec

    try:
        rows = bytes(msgspec.json.decode(text, type=dict[str, msgspec.Raw])["instances"])
    except (KeyError, ValueError, RecursionError):
        return None
    first = re.match(rb"\[\s*(?=[\[{])", rows)
    start = text.find(rows)
    return first and (start + first.end(), start + len(rows) - 1)


class PredictBody:
    """A long list of instances is parsed in pieces. Failing that it is parsed whole, to place the fault."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._span: tuple[int, int] | None = None
        if len(text) >= SPLIT_FROM and (span := _find_rows(text)):
            start, end = self._span = span
            self.options = parse_object(text[:start] + text[end:])
            if self.options.pop("instances", None) == []:
                return
            self._span = None
        self._parse_whole()

    def _parse_whole(self) -> None:
        self.options = parse_object(self._text)
        self._instances = self.options.pop("instances", None)
        if type(self._instances) is not list:
            raise InputError('The body needs "instances": an array with an object or an array for each row.')

    def batches(self, reader: InstanceReader) -> list[Instances]:
        if self._span:
            from gdaserve.api.json_rows import regular_rows  # its libraries load with the first long list

            rows = 0

            def read(piece: bytes) -> Instances:
                nonlocal rows
                batch = regular_rows(piece, reader.features) or reader.read(parse(piece), rows)
                rows += len(batch.x)
                return batch

            try:
                return list(read_in_pieces(self._text, *self._span, read))
            except MalformedError:
                options = self.options
                self._parse_whole()
                if options != self.options:
                    raise InputError("Only 'instances' may be an array. Check the other keys.") from None
        return [reader.read(self._instances)]
