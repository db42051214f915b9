"""Make a campaign of the public TIG Aluminium 5083 or TIG Stainless Steel 304 set.

python examples/tig_campaign.py aluminium|stainless DOWNLOAD NEW_FOLDER

Both were made and labelled by Bacioiu, Melton, Papaelias and Shaw. Their JSON files map
`folder/frame.png` to a class number. Each folder is one weld, also where the set spreads it over
its training, validation and test parts, and a weld's class may change from frame to frame.
"""

import argparse
import csv
import json
import os
import re
import shutil
import sys
from collections import defaultdict
from itertools import groupby
from pathlib import Path

STATES = {
    "aluminium": "complete burn_through contamination lack_of_fusion misalignment incomplete",
    "stainless": "complete burn_through contamination lack_of_fusion lack_of_shielding_gas "
    "high_travel_speed",
}
FPS = 55


def find_frames(download, states):
    """For each weld, its frames by number, each with its state."""
    welds = defaultdict(dict)
    for listing in sorted(download.rglob("[!.]*.json")):
        for name, number in json.loads(listing.read_bytes()).items():
            path = listing.parent / name.replace("\\", "/")
            digits = re.findall(r"\d+", path.stem)
            if not (path.is_file() and digits and str(number) in map(str, range(len(states)))):
                sys.exit(f"{listing}: '{name}' is not there, or is no numbered frame of a class.")
            welds[path.parent.name][int(digits[-1])] = path, states[int(number)]
    if not welds:
        sys.exit(f"{download}: no JSON file there lists frames. Name the unpacked download.")
    return welds


def write_table(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def write_weld(campaign, name, frames, every):
    """Gives its row of the trial log."""
    numbers = sorted(frames)[::every]
    (campaign / "frames" / name).mkdir(parents=True)
    for number in numbers:
        source = frames[number][0]
        target = campaign / "frames" / name / f"{number:06d}{source.suffix}"
        try:
            os.link(source, target)  # takes no room
        except OSError:
            shutil.copyfile(source, target)
    runs = [(state, next(run)) for state, run in groupby(numbers, lambda n: frames[n][1])]
    if len(runs) == 1:
        return name, f"frames/{name}", runs[0][0], ""
    edges_s = [(n - numbers[0]) / FPS for n in (*(first for _, first in runs), numbers[-1] + every)]
    labels = zip(edges_s, edges_s[1:], (state for state, _ in runs), strict=False)
    write_table(campaign / "labels" / f"{name}.csv", ("start_s", "end_s", "state"), labels)
    return name, f"frames/{name}", "", f"labels/{name}.csv"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("set", choices=STATES, help="the two number their classes differently")
    parser.add_argument("download", type=Path)
    parser.add_argument("campaign", type=Path, help="a new folder")
    parser.add_argument(
        "--every", type=int, choices=range(1, 11), default=1, help="thin frames out"
    )
    given = parser.parse_args()
    if given.campaign.exists() and any(given.campaign.iterdir()):
        sys.exit(f"{given.campaign}: it is not empty, and nothing is overwritten.")
    welds = find_frames(given.download, STATES[given.set].split())
    rows = [write_weld(given.campaign, name, frames, given.every) for name, frames in welds.items()]
    write_table(given.campaign / "welds.csv", ("weld", "camera", "state", "labels"), rows)
    (given.campaign / "rig.toml").write_text(f"[camera]\nfps = {FPS}\n[judging]\nexcerpts = true\n")
    print(f"Wrote {len(rows)} welds. Next: backbead evaluate {given.campaign}")


if __name__ == "__main__":
    main()
