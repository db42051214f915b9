"""From trial welds to a report, in Python. The welds are simulated: put your own in their place.

python examples/walkthrough.py NEW_FOLDER
"""

import sys
from pathlib import Path

import backbead

home = Path(sys.argv[1])
small = {"duration_s": 6, "rate_hz": 2000}
trials = backbead.simulate(home / "trials", welds=15, **small).folder
new = backbead.simulate(home / "new", welds=3, seed=1, **small).folder

# Is the campaign sound, and do the scans give the right labels? See campaign.report.html.
for weld in backbead.inspect(trials, report=home / "reports"):
    for finding in weld.findings:
        print(weld.weld, finding.message)

# How well would a model do on welds that it has not seen? See model.report.html.
scores = backbead.evaluate(trials, folds=2, report=home / "reports")
print(f"Accuracy {scores.accuracy:.1%}, defects passed {scores.defects_passed:.1%}")
print(*scores.advice, sep="\n")

# Train on all of them, and judge new welds. See batch.report.html.
model = backbead.train(trials, home / "root.backbead")
for result in backbead.predict(model, new, report=home / "reports"):
    print(result.weld, result.result)
    for span in result.spans:
        if span.is_defect:
            print(f"  {span.state} from {span.start_mm:.1f} to {span.end_mm:.1f} mm")
