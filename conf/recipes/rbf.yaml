description: An exact class-weighted RBF SVM, its 110-point grid pruned by successive halving.
groups: [shape, changes, peers, history, events, signals, inspections, neighbourhood, attributes]
class_weight: balanced
kernel: rbf
solver: {name: smo, max_rows: 3000}
search: halving
