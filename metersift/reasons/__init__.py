"""Why a customer scores as it does, in sentences that a reader can check. No I/O."""
