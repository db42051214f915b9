"""What any sensor needs to train a network: splits, the torch loop, calibration and export."""
