"""What theft would look like in a utility's own bills and balance, learned without a visit.

Made-up theft is laid over copies of real customers, and trees learn to find it and to size it
(after Jokar, Arianpoo and Leung). None of it is ever an outcome. Arrays are months by customers,
in kWh a day.
"""
