"""Who may be visited, who must be, and which queue sent each visit. No I/O."""
