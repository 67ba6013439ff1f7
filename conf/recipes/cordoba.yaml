description: Nievas Lio 2016, reconstructed. Daily averages with the three indices.
representation: daily
normalisation: customer
indices: [profile, profile_by_type, changes_6]
class_weight: balanced
kernel: rbf
solver: {name: smo, max_rows: 1000}
search: {name: grid, metric: balanced_accuracy}
