"""Runs every benchmark, or those that are named, and writes what each prints into docs/performance.md.

Usage: python benchmarks/page.py [SEED] [SCRIPT.py ...]
"""

import re
import secrets
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
BLOCK = re.compile(r"<!-- (\w+\.py) -->\n.*?<!-- end -->", re.DOTALL)


def main() -> None:
    named = [word for word in sys.argv[1:] if word.endswith(".py")]
    seed = next((word for word in sys.argv[1:] if word.isdecimal()), str(secrets.randbelow(10_000)))
    for script in named or BLOCK.findall(PAGE.read_text()):
        print(f"{script} with the seed {seed}", file=sys.stderr, flush=True)
        printed = subprocess.run(
            [sys.executable, HERE / script, seed], stdout=subprocess.PIPE, text=True, check=True
        )
        block = f"<!-- {script} -->\n`python benchmarks/{script} {seed}`\n\n{printed.stdout}<!-- end -->"
        text = PAGE.read_text()
        (old,) = (match[0] for match in BLOCK.finditer(text) if match[1] == script)
        PAGE.write_text(text.replace(old, block))


if __name__ == "__main__":
    main()
