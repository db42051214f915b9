"""Wait until a monitor has judged a weld, and compare its page with the project's files.

python check_page.py FILE_WITH_ITS_OUTPUT PROJECT_FOLDER
"""

import json
import re
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

output, project = map(Path, sys.argv[1:])
deadline_s = time.monotonic() + 900
get = build_opener(ProxyHandler({})).open


def until(condition):
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "it did not happen in time"
        time.sleep(0.2)
    return found


url = until(lambda: re.search(r"monitor is at (\S+)\n", output.read_text("utf-8")))[1]
assert until(lambda: json.load(get(f"{url}api/status"))["last"])["result"] == "not_ok"
for asset in (project / "src/backbead/live/web/static").iterdir():
    assert get(url + asset.name).read() == asset.read_bytes(), asset.name
