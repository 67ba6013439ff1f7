"""What came of the visits: the director's page, a pilot's verdict, and one customer's case."""
