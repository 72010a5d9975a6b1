"""Telling a typo in writing a label from another label."""

import re
from difflib import SequenceMatcher

from gdaserve.tables.labels import label_key

# What tells like labels apart on purpose: stage 1 and stage 2, grade II and III, type A and B, ER+ and ER-.
_CODE = re.compile(r"\d+|[+<>]|-(?!\w)|^-|\b[ivx]+\b|(?<=\w[\W_])[a-z]$")
_LONGEST = 100


def is_typo(label: str, meant: str) -> bool:
    """Whether `label` is `meant` cut short, with a word after it, or with a letter or two wrong."""
    keys = [label_key(text[:_LONGEST]) for text in (label, meant)]
    if keys[0].replace(" ", "") == keys[1].replace(" ", "") or keys[0].startswith(f"{keys[1]} "):
        return True
    if _CODE.findall(keys[0]) != _CODE.findall(keys[1]):
        return False
    one, other = (re.sub(r"[\W_]", "", key) for key in keys)
    short, long = sorted((one, other), key=len)
    if not short or (long.endswith(short) and len(long) > len(short) + 1):  # normal and abnormal
        return False
    if other.startswith(one) or sorted(one) == sorted(other):
        return True
    alike = sum(block.size for block in SequenceMatcher(None, one, other).get_matching_blocks())
    return len(long) > 2 and len(long) - alike <= (1 if len(long) < 7 else 2)
