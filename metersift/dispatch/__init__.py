"""From scores to a plan: eligibility, value, quotas, reasons and feedback. No I/O."""
