"""How much input is accepted. Each limit is a setting of `serve` under the same name."""

from dataclasses import dataclass

MIB = 1 << 20


@dataclass(frozen=True)
class Limits:
    max_json_bytes: int = 32 * MIB
    max_file_bytes: int = 4096 * MIB
    max_workbook_bytes: int = 256 * MIB
    max_replay_bytes: int = 1024 * MIB
    max_line_bytes: int = 4 * MIB
    max_rows: int = 20_000_000
    max_columns: int = 65_000
    max_features: int = 60_000
    max_classes: int = 200
    max_answer_numbers: int = 100_000_000
