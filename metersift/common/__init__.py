"""What every package shares: errors, findings, months, arrays and the mapper."""
