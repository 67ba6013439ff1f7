description: Gradient-boosted trees on the default recipe's features, as a baseline.
groups: [shape, changes, peers, history, events, signals, inspections, neighbourhood, attributes]
solver: boosting
search: none
