description: A low-rank RBF SVM on every labelled row, with a minority vote from boosted trees.
groups: [shape, changes, peers, history, events, signals, inspections, neighbourhood, attributes]
class_weight: softened
kernel: rbf
solver: {name: low_rank, rank: 600}
blend: 0.35
search:
  name: grid
  metric: ranking
  C: [0.03, 0.1, 0.3, 1, 3, 10, 30]
  gamma: [0.04, 0.1, 0.25, 0.6]
