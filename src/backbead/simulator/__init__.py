"""Made-up welds, always marked as such."""
