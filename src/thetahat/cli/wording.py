"""The library's remedies name keywords. On the command line they are flags."""

import re

_KEYWORDS = "low|high|truncate|start|given|side|by|counts|prior|method|replicates|scan|median"
_SPELLINGS = (
    (r'\bmethod="(profile|wald|calibrated)"', r"--interval \1"),
    (r'\b(missing|method|criterion)="(\w+)"', r"--\1 \2"),
    (r"\b(given|start)=\{'(.+?)': \.\.\.\}", r"--\1 \2=..."),
    (rf"(?<![\w(])({_KEYWORDS})=(?=[ .,;]|$)", r"--\1"),
)


def in_flags(message: str) -> str:
    for keyword, flag in _SPELLINGS:
        message = re.sub(keyword, flag, message)
    return message
